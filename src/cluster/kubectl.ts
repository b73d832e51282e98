// kubectl carries every call to a cluster, with the user's own kubeconfig and credentials. No shell is involved.
import { spawn } from 'node:child_process';
import { readStream } from '../formats/read-bytes.ts';
import { formatDuration } from '../model/quantity.ts';
import { causeOf, errorCode, Trouble } from '../model/trouble.ts';

export interface KubectlSettings {
  context: string | null;
  kubeconfig: string | null;
  env: Record<string, string | undefined>;
}

/** kubectl ran and failed, or did not end in time. */
export class KubectlFailure extends Trouble {}

export type Kubectl = (args: string[], limitMs: number, input?: string) => Promise<Buffer>;

export function isForbidden(error: Trouble): boolean {
  return error instanceof KubectlFailure && /forbidden/i.test(error.message);
}

/** kubectl has to connect, and to send the bundle, before a call's own time limit starts. */
export const KUBECTL_TIMEOUTS = 2;

export async function withOneRetry<T>(attempt: () => Promise<T>): Promise<T> {
  try {
    return await attempt();
  } catch (error) {
    if (!(error instanceof KubectlFailure) || isForbidden(error)) throw error;
    return attempt();
  }
}

function cannotStart(error: unknown): Trouble {
  if (errorCode(error) !== 'ENOENT')
    return new Trouble(`kubectl cannot be run: ${causeOf(error)}`, 'Check the kubectl on PATH.');
  return new Trouble(
    'kubectl was not found on PATH',
    '--node, --all-nodes and --node-selector go through kubectl. Install it, or run podres on the node itself.',
  );
}

/** kubectl logs its retries above the line that matters. */
function lastWords(stderr: Buffer): string {
  const lines = stderr.toString().split('\n');
  const plain = lines.filter((line) => line.trim() !== '' && !/^[IWE]\d{4} /.test(line));
  return plain.slice(-3).join(' ').slice(0, 600);
}

export function kubectlWith({ context, kubeconfig, env }: KubectlSettings): Kubectl {
  const globalArgs = [...(context ? ['--context', context] : []), ...(kubeconfig ? ['--kubeconfig', kubeconfig] : [])];
  return async (args: string[], limitMs: number, input = ''): Promise<Buffer> => {
    const child = spawn('kubectl', [...globalArgs, ...args], { env });
    // kubectl may fail before it has read its input. Its status tells why.
    child.stdin.on('error', () => {}).end(input);
    let timer: NodeJS.Timeout | undefined;
    const exit = new Promise<number | null>((done, fail) => {
      child.on('close', done).on('error', (error) => fail(cannotStart(error)));
      const late = `kubectl ${args[0]} gave no answer in ${formatDuration(limitMs)}`;
      const advice = 'The node or the way to it may be stuck. --timeout allows more time.';
      timer = setTimeout(() => fail(new KubectlFailure(late, advice)), limitMs);
    });
    try {
      const [status, stdout, stderr] = await Promise.all([exit, readStream(child.stdout), readStream(child.stderr)]);
      if (status === 0) return stdout;
      throw new KubectlFailure(`kubectl ${args[0]} failed: ${lastWords(stderr) || `status ${status}`}`);
    } finally {
      clearTimeout(timer);
      child.kill('SIGKILL');
      // A wrapper script's own children could keep these open for ever.
      for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
    }
  };
}
