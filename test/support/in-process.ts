// podres inside the test's process, for tables with many rows. Only saved sources: it is given no socket and no kubectl.
import { Readable } from 'node:stream';
import { onTestFinished } from 'vitest';
import { speakingTo } from '../../src/cli/context.ts';
import { run } from '../../src/cli/run.ts';
import { FIXTURES, ROOT } from './podres.ts';

/** `command` is split at spaces, and runs in a folder of the fixtures or in any absolute one. */
export async function runIn(folder: string, command: string, input = '', now?: number) {
  const output = { stdout: '', stderr: '' };
  const stream = (name: keyof typeof output) => ({
    write(text: string) {
      output[name] += text;
    },
    columns: () => null,
  });
  // Test files share a process, and the folder may be removed.
  onTestFinished(() => process.chdir(ROOT));
  process.chdir(folder.startsWith('/') ? folder : `${FIXTURES}/${folder}`);
  const status = await run(command.split(' '), {
    stdin: () => Readable.from([Buffer.from(input)]),
    stdout: stream('stdout'),
    ...speakingTo(stream('stderr')),
    env: { PODRES_SOCKET: '/nonexistent/podres-test.sock', PATH: '/nonexistent' },
    clock: { now: () => now ?? Date.now(), monotonic: () => performance.now(), sleep: async () => {} },
    interruption: () => new AbortController().signal,
    ownSource: () => '',
  });
  return { status, ...output };
}

/** The document of `-o json`, with the exit status beside its keys. */
export async function jsonIn(folder: string, command: string, input = '') {
  const { status, stdout, stderr } = await runIn(folder, `${command} -o json`, input);
  if (stdout === '') throw new Error(stderr);
  return { ...JSON.parse(stdout), status, stderr };
}
