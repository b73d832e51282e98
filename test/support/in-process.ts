// podres inside the test's process, for tables with many rows. Only saved sources: it is given no socket and no kubectl.
import { Readable } from 'node:stream';
import { stderrWriters } from '../../src/cli/command.ts';
import { run } from '../../src/cli/run.ts';
import { FIXTURES, ROOT } from './podres.ts';

let queue: Promise<unknown> = Promise.resolve();

/** A process has one working directory, so runs take turns. That also holds for a test that has timed out and runs on. */
function inFolder<T>(folder: string, work: () => Promise<T>): Promise<T> {
  const result = queue.then(() => {
    process.chdir(folder.startsWith('/') ? folder : `${FIXTURES}/${folder}`);
    return work().finally(() => process.chdir(ROOT));
  });
  queue = result.catch(() => {});
  return result;
}

/** `command` is split at spaces, and runs in a folder of the fixtures or in any absolute one. */
export async function runIn(folder: string, command: string, input = '', now?: number) {
  const output = { stdout: '', stderr: '' };
  const stream = (name: keyof typeof output) => ({
    write(text: string) {
      output[name] += text;
    },
    columns: () => null,
  });
  const context = {
    stdin: () => Readable.from([Buffer.from(input)]),
    stdout: stream('stdout'),
    ...stderrWriters(stream('stderr')),
    env: { PODRES_SOCKET: '/nonexistent/podres-test.sock', PATH: '/nonexistent' },
    clock: { now: () => now ?? Date.now(), monotonic: () => performance.now(), sleep: async () => {} },
    interruption: () => new AbortController().signal,
    ownSource: () => '',
  };
  const status = await inFolder(folder, () => run(command.split(' '), context));
  return { status, ...output };
}

/** The document of `-o json`, with the exit status beside its keys. */
export async function jsonIn(folder: string, command: string, input = '') {
  const { status, stdout, stderr } = await runIn(folder, `${command} -o json`, input);
  if (stdout === '') throw new Error(stderr);
  return { ...JSON.parse(stdout), status, stderr };
}
