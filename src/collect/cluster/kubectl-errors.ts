// kubectl has one status for every failure, so the cause is read from its words.
import { causeOf, errorCode, KubeletUnavailable, Trouble } from '../../model/trouble.ts';

/** kubectl ran and failed, or did not end in time. It has advice only where podres knows the cause already. */
export class KubectlFailure extends Trouble {}

export function isForbidden(error: Trouble): boolean {
  return error instanceof KubectlFailure && /forbidden/i.test(error.message);
}

export function isNotFound(error: unknown): boolean {
  return error instanceof KubectlFailure && /\(NotFound\)|pods ".*" not found/.test(error.message);
}

/** As resource.k8s.io on a cluster without DRA. */
export function isNotServed(error: Trouble): boolean {
  return /doesn't have a resource type|could not find the requested resource/.test(error.message);
}

export function cannotStart(error: unknown): Trouble {
  if (errorCode(error) !== 'ENOENT')
    return new Trouble(`kubectl cannot be run: ${causeOf(error)}`, 'Check the kubectl on PATH.');
  return new Trouble(
    'kubectl was not found on PATH',
    '--node, --all-nodes and --node-selector go through kubectl. Install it, or run podres on the node itself.',
  );
}

export const CONNECTION_ENDED = 'the connection to the agent ended without an answer';
const API_ADVICE = 'Check that `kubectl get nodes` works.';

/** The first that matches counts. An Outage is waited for. */
const EXEC_CAUSES: [RegExp, typeof Trouble, string][] = [
  [
    /resource=nodes, subresource/,
    Trouble,
    'The kubelet refuses the API server, not you: the user named there needs the right to create nodes/proxy.',
  ],
  [
    /forbidden/i,
    Trouble,
    'Ask for the rights to get pods, and to get and create pods/exec, in namespace NAMESPACE. Without them, --no-agent reads what the API server knows.',
  ],
  [/Unauthorized|must be logged in/, Trouble, `Log in again. ${API_ADVICE}`],
  [
    /cannot support interactive mode/,
    Trouble,
    "podres needs the standard input of kubectl exec. Set the credential plugin's interactiveMode to IfAvailable.",
  ],
  [
    /exit code 137/,
    Trouble,
    'The agent was killed, probably at its memory limit. See `kubectl describe pods -n NAMESPACE`.',
  ],
  // A kubelet that has just started also says this, until its certificate is issued.
  [
    /tls: internal error/,
    KubeletUnavailable,
    "The node's kubelet has no serving certificate. See `kubectl get csr` for a request that awaits approval.",
  ],
  [
    /dialing backend.*x509/,
    Trouble,
    "The API server does not accept the kubelet's serving certificate. It may have expired, or lack the node's address.",
  ],
  // On a control-plane node, the API server may be restarting along with the kubelet.
  [/connect(ion)? to the server/, KubeletUnavailable, API_ADVICE],
  // exec goes through the kubelet, which is first away and then does not know the agent's pod yet.
  [
    /dialing backend|sending request|connection (refused|reset|to the agent)|unable to upgrade|container not found|\bEOF\b|close 1006/i,
    KubeletUnavailable,
    "The node's kubelet is down or restarting.",
  ],
];

export function explainExec(error: unknown, namespace: string): unknown {
  if (!(error instanceof KubectlFailure) || error.advice) return error;
  const [, Kind = Trouble, advice = 'Check the agent pod, and that its image has Node 20 or newer.'] =
    EXEC_CAUSES.find(([words]) => words.test(error.message)) ?? [];
  return new Kind(error.message, advice.replace('NAMESPACE', namespace));
}
