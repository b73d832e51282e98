// The bundle's entry: it hands the process's streams, clock, environment and signals to the commands.
import { setTimeout } from 'node:timers/promises';
import { causeOf, errorCode, TROUBLE } from '../model/trouble.ts';
import { type Context, speakingTo } from './context.ts';
import { processStream } from './process-stream.ts';
import { run } from './run.ts';

/** The build wraps the bundle in this function, so it knows its own source as a file, an executable or stdin. */
declare const podresBundle: () => void;

let stop: AbortController | undefined;
let isOutputLost = false;

function interruption(): AbortSignal {
  if (!stop) {
    const controller = new AbortController();
    // Once only: a second Ctrl-C ends the process as usual.
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => controller.abort());
    stop = controller;
  }
  return stop.signal;
}

/** A reader that has seen enough, such as `head`, is no failure. A full disk is. */
function onOutputError(error: unknown): void {
  stop?.abort();
  if (errorCode(error) === 'EPIPE' || isOutputLost) return;
  isOutputLost = true;
  process.exitCode = TROUBLE;
  process.stderr.write(`podres: cannot write the output: ${causeOf(error)}\n`);
}

function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return setTimeout(Math.max(0, ms), undefined, { signal }).catch(() => {});
}

const context: Context = {
  stdin: () => process.stdin,
  stdout: processStream('stdout', onOutputError),
  ...speakingTo(processStream('stderr', () => {})),
  env: process.env,
  clock: { now: Date.now, monotonic: () => Number(process.hrtime.bigint()) / 1e6, sleep },
  interruption,
  ownSource: () => `(${podresBundle})();`,
};

// process.exit() would cut off what a slow pipe has not yet taken.
void run(process.argv.slice(2), context).then((status) => {
  process.exitCode = isOutputLost ? TROUBLE : status;
});
