// The one-file build. PODRES_EXECUTABLE runs every other test on it too.
import { chmodSync, existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { bunFor } from '../scripts/bun.ts';
import { fakeCluster } from './support/kubectl.ts';
import { standIn } from './support/kubelet.ts';
import { gpus, node, pod } from './support/nodes.ts';
import { executable, ROOT, type RunOptions, scratch, start } from './support/podres.ts';

function build(args: string[], options: RunOptions) {
  return start(join(ROOT, 'node_modules/.bin/tsx'), [join(ROOT, 'scripts/executable.ts'), ...args], options).done;
}

function elfHeader(machine: number): Buffer {
  const header = Buffer.alloc(64);
  header.write('\x7fELF');
  header.writeUInt16LE(machine, 18);
  return header;
}

describe.runIf(process.platform === 'linux')('the executable', () => {
  let program: string;
  beforeAll(() => {
    program = executable();
  }, 300_000);

  it('is at most 120 MB', () => {
    expect(statSync(program).size).toBeLessThanOrEqual(120e6);
  });

  it('sends the agent code that runs under Node', async () => {
    const { socket } = await standIn(node([pod('app', gpus('GPU-ü'))]));
    const { options } = fakeCluster({ a: { socket, pods: [] } });
    const result = await start(program, ['list', '--node', 'a'], options).done;
    expect(result).toMatchObject({ status: 0, stdout: expect.stringMatching(/app .*GPU-ü/) });
  });

  it('does not wait for a journalctl that is not there', async () => {
    const { flags } = await standIn(node([pod('app')]), { files: { 'var/log/journal/x': '' } });
    const run = start(program, ['snapshot', '-', '--timeout', '1h', ...flags], { env: { PATH: '/nonexistent' } });
    expect(await run.done).toMatchObject({ status: 0 });
  });

  it("ignores .env and bunfig.toml in the working directory, which Bun's defaults obey", async () => {
    const cwd = scratch({
      '.env': 'PODRES_SOCKET=/nonexistent/from-dotenv.sock\n',
      'bunfig.toml': 'preload = ["./preload.js"]\n',
      'preload.js': 'console.error("from bunfig");\n',
    });
    const control = join(scratch(), 'podres');
    const compile = ['build', 'dist/podres.cjs', '--compile', `--outfile=${control}`];
    expect(await start(bunFor('linux', process.arch), compile, { cwd: ROOT }).done).toMatchObject({ status: 0 });

    const { flags } = await standIn(node([pod('app')]));
    const obeyed = await start(control, ['list', ...flags], { cwd }).done;
    expect(obeyed.stderr).toContain('from-dotenv.sock');
    expect(obeyed.stderr).toContain('from bunfig');
    expect(await start(program, ['list', ...flags], { cwd }).done).toMatchObject({ status: 0, stderr: '' });
  });
});

describe('npm run executable', () => {
  it.each([
    [['--arch', 'amd64'], '--arch must be x64 or arm64, not "amd64"'],
    [['--node', 'script'], 'script is not a Linux program for x64 or arm64'],
    [['--node', 'arm-node', '--arch', 'x64'], 'arm-node is for arm64, but --arch says x64'],
    [['--out', 'directory'], '--out directory is not a file'],
  ])('refuses %j', async (args, message) => {
    const cwd = scratch({ script: '#!/bin/sh\n', 'arm-node': elfHeader(183), 'directory/kept': '' });
    expect(await build(args, { cwd })).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
    expect(existsSync(join(cwd, 'directory/kept'))).toBe(true);
  });

  it('keeps nothing of a Bun that has another hash', async () => {
    const cwd = scratch({
      npm: '#!/bin/sh\nfor last; do :; done\necho changed > "$last/bun.tgz"\necho bun.tgz\n',
      'arm-node': elfHeader(183),
    });
    chmodSync(join(cwd, 'npm'), 0o755);
    const result = await build(['--node', 'arm-node'], { cwd, env: { PATH: `${cwd}:${process.env.PATH}` } });
    expect(result).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/bun-linux-aarch64@\S+ does not have the hash/),
    });
    expect(readdirSync(join(cwd, 'build'), { recursive: true })).toEqual(['bun']);
  });
});
