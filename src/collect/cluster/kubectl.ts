// kubectl carries every call to a cluster, with the user's own kubeconfig and credentials.
import { fstatSync } from 'node:fs';
import { PassThrough, type Writable } from 'node:stream';
import { KubectlFailure } from './kubectl-errors.ts';
import { type KubectlProcess, type Launch, startKubectl } from './kubectl-process.ts';

/** kubectl has to connect, and to send the bundle, before a call's own time limit starts. */
export const KUBECTL_TIMEOUTS = 2;
/** For a list of every node or agent, and for a person who has to sign in. */
export const LONG_TIMEOUTS = 6;

export interface KubectlSettings extends Pick<Launch, 'env' | 'signal'> {
  context: string | null;
  kubeconfig: string | null;
  timeoutMs: number;
  tell(message: string): void;
}

export interface Kubectl {
  /** `timeouts` is the limit, as a multiple of `--timeout`. */
  get(args: string[], timeouts?: number): Promise<Buffer>;
  /** As `get`, for an answer of any size. */
  stream<T>(args: string[], timeouts: number, read: (chunks: AsyncIterable<Buffer>) => Promise<T>): Promise<T>;
  /** It runs until it is closed. */
  exec(args: string[]): KubectlProcess;
}

export function parseKubectlJson(output: Buffer): unknown {
  try {
    return JSON.parse(output.toString());
  } catch {
    throw new KubectlFailure('the answer through kubectl is cut short or is not JSON', 'Try again.');
  }
}

export function kubectlWith({ context, kubeconfig, env, signal, timeoutMs, tell }: KubectlSettings): Kubectl {
  const globalArgs = [...(context ? ['--context', context] : []), ...(kubeconfig ? ['--kubeconfig', kubeconfig] : [])];
  const told = new Set<string>();
  let hasAnswered = false;
  let failedSignIn: KubectlFailure | undefined;

  function prompt(lines: string[]): number {
    const news = lines.filter((line) => !told.has(line) && told.add(line));
    for (const line of news) tell(line);
    return news.length > 0 ? timeoutMs * LONG_TIMEOUTS : 0;
  }
  const launch = { globalArgs, env, signal, prompt };

  async function get(args: string[], timeouts = KUBECTL_TIMEOUTS, output?: Writable): Promise<Buffer> {
    // Each further call would ask the user again.
    if (failedSignIn) throw failedSignIn;
    // A credential plugin may need the terminal. A pipe is podres's own input.
    const stdin = fstatSync(0).isCharacterDevice() ? 'inherit' : 'ignore';
    try {
      const running = startKubectl(['get', ...args], stdin, { ...launch, ...(output && { output }) });
      const answer = await running.read('end', timeoutMs * timeouts);
      hasAnswered = true;
      return answer;
    } catch (error) {
      const isAnswer = error instanceof KubectlFailure && /Error from server/.test(error.message);
      hasAnswered ||= isAnswer;
      if (error instanceof KubectlFailure && !hasAnswered && told.size > 0) failedSignIn = error;
      throw error;
    }
  }

  async function stream<T>(
    args: string[],
    timeouts: number,
    read: (chunks: AsyncIterable<Buffer>) => Promise<T>,
  ): Promise<T> {
    const output = new PassThrough();
    // If the reader gives up, kubectl is let finish: its own failure is the better cause.
    const reading = read(output.iterator({ destroyOnReturn: false })).finally(async () => {
      for await (const _ of output);
    });
    const [ran] = await Promise.allSettled([get(args, timeouts, output).finally(() => output.end()), reading]);
    if (ran.status === 'rejected') throw ran.reason;
    return reading;
  }

  return { get, stream, exec: (args: string[]) => startKubectl(['exec', ...args], 'pipe', launch) };
}
