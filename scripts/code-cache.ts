import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SAMPLE_NODE } from '../src/replay/sample-node.ts';

/** Each of these runs adds the functions that it used to one of the launcher's two caches. */
export function writeCodeCaches(): void {
  const directory = mkdtempSync(join(tmpdir(), 'podres-build-'));
  const sample = join(directory, 'sample.json');
  writeFileSync(sample, JSON.stringify(SAMPLE_NODE.healthy));
  const env = { ...process.env, PODRES_WRITE_CODE_CACHE: '1' };
  for (const args of [['--help'], ['diff', sample, sample], ['demo']]) {
    const { status, stderr } = spawnSync(process.execPath, ['bin/podres.cjs', ...args], { env, encoding: 'utf8' });
    if (status !== 0)
      console.warn(`podres will start a little more slowly, because \`podres ${args[0]}\` failed:\n${stderr}`);
  }
  rmSync(directory, { recursive: true });
}
