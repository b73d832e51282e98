// One running kubectl, and the waits for what it prints. No shell is involved.
import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import type { Writable } from 'node:stream';
import { MAX_BYTES, MAX_BYTES_TEXT } from '../../model/limits.ts';
import { formatDuration } from '../../model/quantity.ts';
import { Interrupted, Trouble } from '../../model/trouble.ts';
import { adopt, killTrees } from './children.ts';
import { CONNECTION_ENDED, cannotStart, KubectlFailure } from './kubectl-errors.ts';

/** kubectl ends right after an error. If it goes on after saying something, it is probably waiting for the user. */
const PROMPT_AFTER_MS = 500;
const MOST_STDERR = 16_384;

export interface Launch {
  /** Takes the output as it comes, with no limit on its size. A read then gives none. */
  output?: Writable;
  /** The context and kubeconfig. */
  globalArgs: string[];
  env: Record<string, string | undefined>;
  signal: AbortSignal | undefined;
  /** Shows the user these lines of a kubectl that is still running, and gives the time that is left to act on them. */
  prompt(lines: string[]): number;
}

export interface KubectlProcess {
  /** Sends the input. Gives the next line of the output, or all of it once kubectl has ended well. */
  read(until: 'line' | 'end', limitMs: number, input?: string): Promise<Buffer>;
  hasEnded(): boolean;
  close(): void;
}

interface Wait {
  until: 'line' | 'end';
  done(output: Buffer): void;
  fail(error: Trouble): void;
  prompted(leftMs: number): void;
}

/** kubectl logs its retries above the line that matters. */
function plainLines(stderr: string): string[] {
  return stderr.split(/\r?\n/).filter((line) => line.trim() !== '' && !/^[IWE]\d{4} /.test(line));
}

function stopped(): Interrupted {
  return new Interrupted('stopped before kubectl answered');
}

export function startKubectl(args: string[], stdin: 'pipe' | 'inherit' | 'ignore', launch: Launch): KubectlProcess {
  const { env, signal } = launch;
  if (signal?.aborted) throw stopped();
  const child = spawn('kubectl', [...launch.globalArgs, ...args], { env, stdio: [stdin, 'pipe', 'pipe'] });
  const streams = child.stdio.filter(Boolean) as Socket[];
  let chunks: Buffer[] = [];
  let size = 0;
  let stderr = '';
  let hasEnded = false;
  let wait: Wait | undefined;
  let promptTimer: NodeJS.Timeout | undefined;

  function close(): void {
    hasEnded = true;
    clearTimeout(promptTimer);
    child.kill('SIGKILL');
    // A wrapper script's own children could keep these open for ever. The end of its input also ends an agent.
    for (const stream of streams) stream.destroy();
  }

  function giveUp(error: Trouble): void {
    killTrees([child]);
    close();
    wait?.fail(error);
  }

  function answer(): void {
    wait?.done(Buffer.concat(chunks));
    [chunks, size] = [[], 0];
  }

  const interrupt = (): void => wait && giveUp(stopped());
  adopt(child, interrupt);
  // kubectl may fail before it has read its input. Its status tells why.
  child.stdin?.on('error', () => {});
  if (launch.output) child.stdout?.pipe(launch.output);
  else
    child.stdout?.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_BYTES) giveUp(new Trouble(`kubectl's answer is larger than the limit of ${MAX_BYTES_TEXT}`));
      else if (wait?.until === 'line' && chunk.includes('\n')) answer();
    });
  child.stderr?.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-MOST_STDERR);
    clearTimeout(promptTimer);
    const lines = plainLines(stderr);
    if (lines.length > 0) promptTimer = setTimeout(() => wait?.prompted(launch.prompt(lines)), PROMPT_AFTER_MS);
  });
  child.on('error', (error) => giveUp(cannotStart(error)));
  child.on('close', (status, killer) => {
    close();
    const words = plainLines(stderr).slice(-3).join(' ').slice(0, 600);
    if (killer === 'SIGINT') wait?.fail(stopped());
    else if (status !== 0) wait?.fail(new KubectlFailure(`kubectl ${args[0]} failed: ${words || `status ${status}`}`));
    else if (wait?.until === 'line') wait.fail(new KubectlFailure(CONNECTION_ENDED));
    else answer();
  });
  // Only the timer of a wait keeps podres running. An open exec does not.
  for (const handle of [child, ...streams]) handle.unref?.();

  async function read(until: Wait['until'], limitMs: number, input?: string): Promise<Buffer> {
    if (signal?.aborted) throw stopped();
    const giveUpAfter = (ms: number, advice: string): NodeJS.Timeout =>
      setTimeout(
        () => giveUp(new KubectlFailure(`kubectl ${args[0]} gave no answer in ${formatDuration(ms)}`, advice)),
        ms,
      );
    let timer = giveUpAfter(limitMs, 'The node or the way to it may be stuck. --timeout allows more time.');
    let isExtended = false;
    // Only once, or a kubectl that keeps printing would never run out of time.
    const prompted = (leftMs: number): void => {
      if (leftMs === 0 || isExtended) return;
      isExtended = true;
      clearTimeout(timer);
      timer = giveUpAfter(leftMs, 'It may be waiting for you to sign in. Do that with `kubectl get nodes` first.');
    };
    signal?.addEventListener('abort', interrupt);
    try {
      return await new Promise<Buffer>((done, fail) => {
        wait = { until, done, fail, prompted };
        if (input !== undefined) child.stdin?.write(input);
      });
    } finally {
      [wait, stderr] = [undefined, ''];
      clearTimeout(timer);
      signal?.removeEventListener('abort', interrupt);
    }
  }

  return { read, hasEnded: () => hasEnded, close };
}
