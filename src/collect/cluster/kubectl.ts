// kubectl carries every call to a cluster, with the user's own kubeconfig and credentials.
import { fstatSync } from 'node:fs';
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

  async function get(args: string[], timeouts = KUBECTL_TIMEOUTS): Promise<Buffer> {
    // Each further call would ask the user again.
    if (failedSignIn) throw failedSignIn;
    // A credential plugin may need the terminal. A pipe is podres's own input.
    const stdin = fstatSync(0).isCharacterDevice() ? 'inherit' : 'ignore';
    try {
      const output = await startKubectl(['get', ...args], stdin, launch).read('end', timeoutMs * timeouts);
      hasAnswered = true;
      return output;
    } catch (error) {
      const isAnswer = error instanceof KubectlFailure && /Error from server/.test(error.message);
      hasAnswered ||= isAnswer;
      if (error instanceof KubectlFailure && !hasAnswered && told.size > 0) failedSignIn = error;
      throw error;
    }
  }

  return { get, exec: (args: string[]) => startKubectl(['exec', ...args], 'pipe', launch) };
}
