// The names by which the manifest, discovery and remedies know the agents.

export const AGENT_NAME = 'podres-agent';

export const DEFAULT_AGENT_NAMESPACE = 'podres';

export const ACCESS_LEVELS = ['minimal', 'full'] as const;

export type Access = (typeof ACCESS_LEVELS)[number];

/** The DaemonSet of `manifest --node`. Under a name of its own, it leaves the agents of other nodes in place. */
export function agentsOfNamedNodes(access: Access): string {
  return `${AGENT_NAME}-${access}`;
}
