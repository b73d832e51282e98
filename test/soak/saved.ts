// The only file of the soak that imports podres's source. It runs command lines on the files of a history, in this
// process because there are thousands of them. podres is given no socket and no program to run.
import { Readable } from 'node:stream';
import { stderrWriters } from '../../src/cli/command.ts';
import { run } from '../../src/cli/run.ts';

interface Holder {
  pod: string | null;
  uid: string | null;
}

/** The keys of podres's JSON that the judge reads. */
export interface Finding extends Holder {
  code: string;
  severity: string;
  resource: string | null;
  ids: string[];
  previousIds: string[];
  otherHolders: Holder[];
  cause: string | null;
  message: string;
}

/** `now` is when the files were saved, since a log's lines have no year. Fails if podres gives no answer. */
export type Podres = (args: string[], now: number) => Promise<{ status: number; stdout: string }>;

export const currentPodres: Podres = async (args, now) => {
  const output = { stdout: '', stderr: '' };
  const stream = (name: keyof typeof output) => ({
    write(text: string) {
      output[name] += text;
    },
    columns: () => null,
  });
  const status = await run(args, {
    stdin: () => Readable.from([]),
    stdout: stream('stdout'),
    ...stderrWriters(stream('stderr')),
    env: { PODRES_SOCKET: '/nonexistent/podres-soak.sock', PATH: '/nonexistent' },
    clock: { now: () => now, monotonic: () => performance.now(), sleep: async () => {} },
    interruption: () => new AbortController().signal,
    ownSource: () => '',
  });
  if (status === 2 && output.stdout === '') throw new Error(`podres ${args.join(' ')}: ${output.stderr.trim()}`);
  return { status, stdout: output.stdout };
};
