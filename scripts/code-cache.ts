import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { answersOf } from '../src/replay/answers.ts';
import { runtimeAnswers, serveRuntime } from '../src/replay/runtime.ts';
import { SAMPLE_CONTAINERS, SAMPLE_NODE } from '../src/replay/sample-node.ts';
import { type StandIn, serveKubelet } from '../src/replay/server.ts';

/** Each run adds the functions that it used to the launcher's cache. */
async function runAll(runs: string[][]): Promise<void> {
  const env = { ...process.env, PODRES_WRITE_CODE_CACHE: '1', CONTAINER_RUNTIME_ENDPOINT: undefined };
  for (const args of runs) await promisify(execFile)(process.execPath, ['bin/podres.cjs', ...args], { env });
}

export async function writeCodeCache(): Promise<void> {
  const directory = mkdtempSync(join(tmpdir(), 'podres-build-'));
  const sample = join(directory, 'sample.json');
  const kubelet = join(directory, 'kubelet.sock');
  const runtime = join(directory, 'runtime.sock');
  const standIns: StandIn[] = [];
  try {
    writeFileSync(sample, JSON.stringify(SAMPLE_NODE.healthy));
    await runAll([['--help'], ['diff', sample, sample]]);
    standIns.push(await serveKubelet(kubelet, answersOf(SAMPLE_NODE.healthy)));
    standIns.push(await serveRuntime(runtime, runtimeAnswers(SAMPLE_CONTAINERS.healthy)));
    // An old socket, or podres would wait for the kubelet to hold still.
    utimesSync(kubelet, 0, 0);
    await runAll([
      ['list', '--socket', kubelet],
      ['check', '--socket', kubelet, '--runtime-endpoint', runtime],
    ]);
  } catch (error) {
    console.warn(`podres will start a little more slowly. ${(error as Error).message}`);
  } finally {
    for (const { stop } of standIns) stop();
    rmSync(directory, { recursive: true });
  }
}
