// Running kubectl, which carries every call to a cluster with the user's own kubeconfig. No shell is involved.
import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { fstatSync } from 'node:fs';
import type { Socket } from 'node:net';
import { PassThrough, type Writable } from 'node:stream';
import { peekExpanded } from '../../formats/bytes.ts';
import { documentsOf } from '../../formats/object-stream.ts';
import { groupBy } from '../../model/collections.ts';
import { MAX_BYTES, MAX_BYTES_TEXT } from '../../model/limits.ts';
import { formatDuration } from '../../model/quantity.ts';
import { causeOf, errorCode, Interrupted, Trouble } from '../../model/trouble.ts';
import { orElse } from '../../store/files.ts';
import type { ReadOptions } from '../request.ts';
import { failedWith, failureOf, KubectlFailure, lostAgent } from './kubectl-errors.ts';

/** Time limits, as multiples of `--timeout`. The long one is for a page of a whole cluster, and for signing in. */
export const SHORT_TIMEOUTS = 2;
export const LONG_TIMEOUTS = 6;

/** kubectl ends right after an error. If it keeps running after it has printed, it probably waits for the user. */
const PROMPT_AFTER_MS = 500;
const MAX_STDERR = 16_384;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Each running kubectl, with the function that stops waiting for its answer. */
const running = new Map<ChildProcess, () => void>();

/**
 * Also kills a credential plugin, or a wrapper script's real kubectl. A process group would cut kubectl off from the
 * terminal on which sudo or a plugin asks, and the libraries for this are asynchronous, so they cannot run at exit.
 */
function killTrees(children: Iterable<ChildProcess>): void {
  const pids = new Set([...children].flatMap((child) => (running.has(child) && !child.killed && child.pid) || []));
  if (pids.size === 0) return;
  const table = String(spawnSync('ps', ['-A', '-o', 'pid=', '-o', 'ppid=']).stdout);
  const childrenOf = groupBy(table.matchAll(/(\d+) +(\d+)/g), ([, , parent]) => Number(parent));
  for (const pid of pids) for (const [, child] of childrenOf.get(pid) ?? []) pids.add(Number(child));
  for (const pid of pids) orElse(false, () => process.kill(pid, 'SIGKILL'));
}

const killAll = (): void => killTrees(running.keys());

function stopListening(): void {
  process.off('exit', killAll);
  for (const signal of SIGNALS) process.off(signal, onSignal);
}

function onSignal(signal: NodeJS.Signals): void {
  // A command that catches the signal ends in its own way, and may read its nodes once more.
  if (process.listenerCount(signal) > 1) {
    for (const interrupt of running.values()) interrupt();
    return;
  }
  killAll();
  stopListening();
  process.kill(process.pid, signal);
}

function endWithPodres(child: ChildProcess, interrupt: () => void): void {
  if (running.size === 0) {
    process.on('exit', killAll);
    // First in line, so that a listener added with `once` is still there to be counted.
    for (const signal of SIGNALS) process.prependListener(signal, onSignal);
  }
  running.set(child, interrupt);
  child.on('exit', () => running.delete(child) && running.size === 0 && stopListening());
}

export interface KubectlProcess {
  /** Sends the input. Gives the next line of an exec's output, or all that another command printed. */
  read(timeouts: number, input?: string): Promise<string>;
  hasEnded(): boolean;
  close(): void;
}

const stopped = (): Interrupted => new Interrupted('stopped before kubectl answered');

function cannotStart(error: unknown): Trouble {
  if (errorCode(error) !== 'ENOENT')
    return new Trouble(`kubectl cannot be run: ${causeOf(error)}`, 'Check the kubectl on PATH.');
  const advice = 'podres reaches a cluster through kubectl. Install it, or run podres on the node itself.';
  return new Trouble('kubectl was not found on PATH', advice);
}

/** Shows lines of kubectl's stderr to the user, and says whether any was new. They go nowhere else. */
type Show = (lines: string[], isPrompt: boolean) => boolean;

/** `output` takes the standard output as it comes, with no limit on its size. A read then gives none. */
function startKubectl(args: string[], readOptions: ReadOptions, show: Show, output?: Writable): KubectlProcess {
  const { request, environment, signal } = readOptions;
  if (signal?.aborted) throw stopped();
  const [command = ''] = args;
  const { context, kubeconfig, timeoutMs } = request;
  const flags = [...(context ? ['--context', context] : []), ...(kubeconfig ? ['--kubeconfig', kubeconfig] : [])];
  // A credential plugin may need the terminal. If stdin is a pipe, it is podres's own input.
  const stdin = command === 'exec' ? 'pipe' : fstatSync(0).isCharacterDevice() ? 'inherit' : 'ignore';
  const child = spawn('kubectl', [...flags, ...args], { env: environment.env, stdio: [stdin, 'pipe', 'pipe'] });
  const streams = child.stdio.filter(Boolean) as Socket[];
  let [stdout, stderr, hasEnded] = ['', '', false];
  let wait: { done(output: string): void; fail(error: Trouble): void; onPrompt(): void } | undefined;
  let promptTimer: NodeJS.Timeout | undefined;
  // Leaves out the log lines of kubectl's own retries.
  const stderrLines = (): string[] => stderr.split(/\r?\n/).filter((line) => line.trim() && !/^[IWE]\d{4} /.test(line));

  function close(): void {
    hasEnded = true;
    clearTimeout(promptTimer);
    child.kill('SIGKILL');
    // A wrapper script's children could keep these open for ever. Closing its input also ends an agent.
    for (const stream of streams) stream.destroy();
  }

  function giveUp(error: Trouble): void {
    killTrees([child]);
    close();
    wait?.fail(error);
  }

  function explainExit(): KubectlFailure {
    const lines = stderrLines().slice(-3);
    const failure = failureOf(command, lines.join(' '));
    if (command !== 'config' && failedWith(failure, 'other', 'sign-in', 'unreachable')) show(lines, false);
    return failure;
  }

  function collect(text: string): void {
    stdout += text;
    if (stdout.length > MAX_BYTES) giveUp(new KubectlFailure(`the answer is larger than ${MAX_BYTES_TEXT}`, null));
    else if (command === 'exec' && text.includes('\n')) wait?.done(stdout);
  }

  const interrupt = (): void => wait && giveUp(stopped());
  if (child.pid !== undefined) endWithPodres(child, interrupt);
  // kubectl may fail before it has read its input. Its stderr says why.
  child.stdin?.on('error', () => {});
  if (output) child.stdout?.pipe(output);
  else child.stdout?.setEncoding('utf8').on('data', collect);
  child.stderr?.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-MAX_STDERR);
    clearTimeout(promptTimer);
    promptTimer = setTimeout(() => wait?.onPrompt(), PROMPT_AFTER_MS);
  });
  child.on('error', (error) => giveUp(cannotStart(error)));
  child.on('close', (status, killer) => {
    close();
    if (killer === 'SIGINT') wait?.fail(stopped());
    else if (status !== 0) wait?.fail(explainExit());
    else if (command === 'exec') wait?.fail(lostAgent());
    else wait?.done(stdout);
  });
  // Only the timer of a read keeps podres running. An open exec does not.
  for (const handle of [child, ...streams]) handle.unref?.();

  async function read(timeouts: number, input?: string): Promise<string> {
    if (signal?.aborted) throw stopped();
    const giveUpAfter = (ms: number, advice: string): NodeJS.Timeout => {
      const message = `kubectl ${command} gave no answer in ${formatDuration(ms)}`;
      return setTimeout(() => giveUp(new KubectlFailure(message, advice, 'timeout')), ms);
    };
    let timer = giveUpAfter(timeoutMs * timeouts, 'The node or the API server may be stuck. --timeout allows more.');
    let isExtended = false;
    const onPrompt = (): void => {
      // Only once, or a kubectl that keeps printing would never run out of time.
      if (!show(stderrLines(), true) || isExtended) return;
      isExtended = true;
      clearTimeout(timer);
      timer = giveUpAfter(timeoutMs * LONG_TIMEOUTS, 'It may want you to sign in. Run `kubectl get nodes` first.');
    };
    signal?.addEventListener('abort', interrupt);
    try {
      return await new Promise<string>((done, fail) => {
        wait = { done, fail, onPrompt };
        if (input !== undefined) child.stdin?.write(input);
      });
    } finally {
      [wait, stdout, stderr] = [undefined, '', ''];
      clearTimeout(timer);
      signal?.removeEventListener('abort', interrupt);
    }
  }

  return { read, hasEnded: () => hasEnded, close };
}

/** Gives a list a few items at a time, and then its metadata. A whole page of pods would take several hundred MiB. */
async function readJson(output: PassThrough, take: (document: unknown) => void): Promise<void> {
  const notJson = new KubectlFailure('the answer through kubectl is cut short or is not JSON', 'Try again.');
  try {
    const documents = documentsOf(await peekExpanded(output.iterator({ destroyOnReturn: false }), 4));
    for (let count = 0; ; count++) {
      const { done, value } = await documents.next().catch(() => Promise.reject(notJson));
      if (done && count === 0) throw notJson;
      if (done) return;
      take(value);
    }
  } finally {
    // kubectl is left to finish, since its own failure is the better cause.
    for await (const _ of output);
  }
}

export interface Kubectl {
  /** Hands the API server's JSON at this path to `take`. */
  get(path: string, timeouts: number, take: (document: unknown) => void): Promise<void>;
  /** It runs until it is closed. */
  exec(args: string[]): KubectlProcess;
}

export function kubectlOf(readOptions: ReadOptions): Kubectl {
  const shown = new Set<string>();
  let hasPrompted = false;
  let pathPrefix: string | undefined;
  let firstCall: Promise<unknown> | undefined;

  function show(lines: string[], isPrompt: boolean): boolean {
    const fresh = lines.filter((line) => !shown.has(line) && shown.add(line));
    for (const line of fresh) readOptions.environment.notify(isPrompt ? line : `kubectl: ${line.slice(0, 600)}`);
    hasPrompted ||= isPrompt && fresh.length > 0;
    return fresh.length > 0;
  }
  const start = (...args: string[]): KubectlProcess => startKubectl(args, readOptions, show);

  /** Before 1.34, `get --raw` drops the path of the server's URL. Behind Rancher it would then read another cluster. */
  async function findPathPrefix(): Promise<string> {
    const server = await start('config', 'view', '--minify', '-o', 'jsonpath={.clusters[0].cluster.server}')
      .read(SHORT_TIMEOUTS)
      // In a pod, kubectl needs no kubeconfig.
      .catch((error: unknown) => (failedWith(error, 'other') ? '' : Promise.reject(error)));
    const path = /^https?:\/\/[^/]+(\/.*[^/\s])/.exec(server)?.[1];
    if (!path) return '';
    const version = await start('version', '--client', '-o', 'json').read(SHORT_TIMEOUTS);
    return Number(/"minor": *"(\d+)/.exec(version)?.[1]) < 34 ? path : '';
  }

  const call: Kubectl['get'] = async (path, timeouts, take) => {
    pathPrefix ??= await findPathPrefix();
    const output = new PassThrough();
    const run = startKubectl(['get', '--raw', pathPrefix + path], readOptions, show, output).read(timeouts);
    for (const step of await Promise.allSettled([run.finally(() => output.end()), readJson(output, take)]))
      if (step.status === 'rejected') throw step.reason;
  };

  /** Other calls wait for the first to reach the server, so that the user is asked to sign in only once. */
  const get: Kubectl['get'] = (path, timeouts, take) => {
    if (firstCall) return firstCall.then(() => call(path, timeouts, take));
    const answer = call(path, timeouts, take);
    const onFailure = (error: unknown): void => {
      if (failedWith(error, 'forbidden', 'not-found') || (failedWith(error, 'other') && !hasPrompted)) return;
      // After a sign-in that failed, each further call would ask the user again.
      if (!hasPrompted) firstCall = undefined;
      throw error;
    };
    firstCall = answer.catch(onFailure);
    firstCall.catch(() => {});
    return answer;
  };

  return { get, exec: (args: string[]) => start('exec', ...args) };
}
