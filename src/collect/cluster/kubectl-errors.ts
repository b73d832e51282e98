// Why kubectl failed. It has one exit status for every failure, so the cause is read from its stderr.
// A credential plugin may print a token there, and errors are saved in snapshots. So every message here is fixed text.
import { Trouble } from '../../model/trouble.ts';

type Reason = 'forbidden' | 'not-found' | 'expired' | 'sign-in' | 'unreachable' | 'kubelet-down' | 'timeout' | 'other';

export class KubectlFailure extends Trouble {
  /** The Node whose kubelet's credentials were refused, if they were a kubelet's. */
  kubeletOfUser: string | undefined;

  constructor(
    message: string,
    advice: string | null,
    readonly reason: Reason = 'other',
  ) {
    super(message, advice);
  }
}

export function failedWith(error: unknown, ...reasons: Reason[]): error is KubectlFailure {
  return error instanceof KubectlFailure && reasons.includes(error.reason);
}

const CHECK_KUBECTL = 'Check --context, --kubeconfig and that `kubectl get nodes` works.';
const LOG_IN = `Log in again. ${CHECK_KUBECTL}`;
const CHECK_AGENT = 'Check the agent pod, and that its image has Node 20 or newer.';

/** The first row that matches counts. The rows that name a kubelet or an agent are those of `kubectl exec`. */
const CAUSES: [stderr: RegExp, message: string, advice: string, reason?: Reason][] = [
  [
    /cannot support interactive mode/,
    'the credential plugin demands a terminal',
    'podres needs the standard input of kubectl exec. Set its interactiveMode to IfAvailable.',
  ],
  [/getting credentials/, 'the credential plugin failed', LOG_IN, 'sign-in'],
  [/Unauthorized|must be logged in/, 'the API server refuses your credentials', LOG_IN, 'sign-in'],
  [
    /resource=nodes, subresource/,
    'the kubelet refuses the API server',
    "The API server's own user, which kubectl's error names, needs the right to create nodes/proxy.",
  ],
  [/forbidden/i, 'it is forbidden', 'Ask for that right.', 'forbidden'],
  [/\(NotFound\)|pods ".*" not found/, 'the API server answered NotFound', CHECK_KUBECTL, 'not-found'],
  [/\((Expired|Gone)\)/, 'the list expired before its last page was read', 'Try again.', 'expired'],
  [/exit code 137/, 'the agent was killed, probably at its memory limit', 'See `kubectl describe pod` for the agent.'],
  // A kubelet that has just started also gives this error, until its certificate is issued.
  [
    /(dialing backend|sending request).*tls: internal error/,
    'the kubelet has no serving certificate',
    'See `kubectl get csr` for a request that awaits approval.',
    'kubelet-down',
  ],
  [
    /dialing backend.*x509/,
    "the API server does not accept the kubelet's serving certificate",
    "It may have expired, or lack the node's address.",
  ],
  [/connect(ion)? to the server/, 'kubectl cannot reach the API server', CHECK_KUBECTL, 'unreachable'],
];

/** exec goes through the kubelet, which during a restart is first away and then does not know the agent's pod yet. */
const LOST_CONNECTION =
  /dialing backend|sending request|connection (refused|reset)|unable to upgrade|container not found|\bEOF\b|close 1006/i;

export function lostAgent(): KubectlFailure {
  const advice = "The node's kubelet is down or restarting.";
  return new KubectlFailure('there is no connection to the agent', advice, 'kubelet-down');
}

export function failureOf(command: string, stderr: string): KubectlFailure {
  const [, message, advice = null, reason] = CAUSES.find(([pattern]) => pattern.test(stderr)) ?? [];
  if (message) {
    const kubeletOfUser = /User "system:node:([a-z\d.-]+)"/.exec(stderr)?.[1];
    return Object.assign(new KubectlFailure(message, advice, reason), { kubeletOfUser });
  }
  const failed = /Error from server/.test(stderr) ? 'the API server answered with an error' : 'kubectl failed';
  if (command !== 'exec') return new KubectlFailure(failed, CHECK_KUBECTL);
  return LOST_CONNECTION.test(stderr) ? lostAgent() : new KubectlFailure('kubectl exec failed', CHECK_AGENT);
}

/** For a failure that ends the command or the node's read. `right` is what the user lacks if it was forbidden. */
export function cannot(action: string, error: Trouble, right = `the right to ${action}`): Trouble {
  if (!(error instanceof KubectlFailure)) return error;
  const advice = error.reason === 'forbidden' ? `Ask for ${right}.` : error.advice;
  return new Trouble(`cannot ${action}: ${error.message}`, advice);
}
