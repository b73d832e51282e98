// The names of the agent pods, shared by the manifest, the search for agents and the suggested commands.

export const AGENT_NAME = 'podres-agent';

export const DEFAULT_AGENT_NAMESPACE = 'podres';

export const ACCESS_LEVELS = ['minimal', 'full'] as const;

export type Access = (typeof ACCESS_LEVELS)[number];

/** The DaemonSet of `manifest --node`. Its separate name keeps it from replacing the agents of other nodes. */
export function agentsOfNamedNodes(access: Access): string {
  return `${AGENT_NAME}-${access}`;
}
