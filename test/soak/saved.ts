// The current podres on the files of a history, in this process. It is given no socket and no program to run.
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { speakingTo } from '../../src/cli/context.ts';
import { run } from '../../src/cli/run.ts';
import type { Finding, Report } from '../../src/model/schema/report.ts';
import type { Mode } from './records.ts';

export type WatchedFinding = Finding & { time: string };

/** A List of several kinds cannot say that there is no claim, as the API server did. */
const NO_CLAIMS = JSON.stringify({ apiVersion: 'resource.k8s.io/v1', kind: 'ResourceClaimList', items: [] });

/** Fails if podres gives no answer. `now` is when the files were saved, since a log's lines have no year. */
async function podres(args: string[], now: number, input = ''): Promise<string> {
  const output = { stdout: '', stderr: '' };
  const stream = (name: keyof typeof output) => ({
    write(text: string) {
      output[name] += text;
    },
    columns: () => null,
  });
  const status = await run(args, {
    stdin: () => Readable.from([Buffer.from(input)]),
    stdout: stream('stdout'),
    ...speakingTo(stream('stderr')),
    env: { PODRES_SOCKET: '/nonexistent/podres-soak.sock', PATH: '/nonexistent' },
    clock: { now: () => now, monotonic: () => performance.now(), sleep: async () => {} },
    interruption: () => new AbortController().signal,
    ownSource: () => '',
  });
  if (status === 2 && output.stdout === '') throw new Error(`podres ${args.join(' ')}: ${output.stderr.trim()}`);
  return output.stdout;
}

export function snapshotOf(capture: string, mode: Mode): string {
  return join(capture, `${mode}.json`);
}

export async function addAllEvidence(capture: string, now: number): Promise<void> {
  const evidence = ['api.json', 'kubelet.log'].flatMap((file) => ['--with', join(capture, file)]);
  await podres(
    [
      'snapshot',
      snapshotOf(capture, 'all'),
      '--force',
      '--from',
      snapshotOf(capture, 'node'),
      ...evidence,
      '--with',
      '-',
    ],
    now,
    NO_CLAIMS,
  );
}

export async function reportOf(args: string[], now: number): Promise<Report> {
  return JSON.parse(await podres([...args, '-o', 'json'], now));
}

export async function replayedWatch(dir: string, mode: Mode): Promise<string> {
  return podres(['watch', '--from', join(dir, `record-${mode}`), '-o', 'jsonl'], Date.now());
}
