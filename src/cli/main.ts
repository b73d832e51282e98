// The entry point. It passes the process's streams, clock, environment and signals to the commands.

import { fstatSync, writeSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { causeOf, errorCode, TROUBLE } from '../model/trouble.ts';
import { type Context, type Stream, stderrWriters } from './command.ts';
import { run } from './run.ts';

const DESCRIPTORS = { stdout: 1, stderr: 2 };

/** Setting up Node's own stream takes a tenth of a short run, so pipes and files are written directly. */
function processStream(name: keyof typeof DESCRIPTORS, onError: (error: unknown) => void): Stream {
  const descriptor = DESCRIPTORS[name];
  let stream: NodeJS.WriteStream | undefined;
  const nodeStream = (): NodeJS.WriteStream => {
    stream ??= process[name].on('error', onError);
    return stream;
  };
  const mayBeTerminal = fstatSync(descriptor).isCharacterDevice();

  function writeDirectly(text: string): void {
    let written = 0;
    try {
      // Nearly always one call takes it all, and a large text need not be copied.
      written = writeSync(descriptor, text);
      if (written === Buffer.byteLength(text)) return;
      const bytes = Buffer.from(text);
      while (written < bytes.length) written += writeSync(descriptor, bytes, written);
    } catch (error) {
      // A full pipe that another program has made non-blocking. Node's stream knows how to wait for it.
      if (errorCode(error) === 'EAGAIN') nodeStream().write(Buffer.from(text).subarray(written));
      else onError(error);
    }
  }

  return {
    write: (text: string) => (mayBeTerminal || stream ? void nodeStream().write(text) : writeDirectly(text)),
    columns: () => (mayBeTerminal && nodeStream().isTTY ? nodeStream().columns || 80 : null),
  };
}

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

/** A pipe closed by a reader such as `head` is not a failure. A full disk is. */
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
  ...stderrWriters(processStream('stderr', () => {})),
  env: process.env,
  clock: { now: Date.now, monotonic: () => Number(process.hrtime.bigint()) / 1e6, sleep },
  interruption,
  ownSource: () => `(${podresBundle})();`,
};

// process.exit() would cut off what a slow pipe has not yet taken.
void run(process.argv.slice(2), context).then((status) => {
  process.exitCode = isOutputLost ? TROUBLE : status;
});
