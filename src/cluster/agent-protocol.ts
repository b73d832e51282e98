// What podres says to the copy of itself that it sends to a node. Both ends are always the same version.
import type { PodIdentity } from '../model/identity.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { Outage, Trouble } from '../model/trouble.ts';
import type { Target } from '../node/locate.ts';
import type { Needs, NodeReader } from '../node/reader.ts';

export const AGENT_COMMAND = 'agent';

export interface AgentRequest {
  target: Target;
  needs: Needs;
  timeoutMs: number;
}

interface AgentFailure {
  message: string;
  advice: string | null;
  isOutage: boolean;
}

export type AgentReply = { snapshot: Snapshot; logged: PodIdentity[] } | { failure: AgentFailure };

export async function agentReply(reader: NodeReader): Promise<AgentReply> {
  try {
    const { snapshot, logged = [] } = await reader.look();
    return { snapshot, logged };
  } catch (error) {
    if (!(error instanceof Trouble)) throw error;
    return { failure: { message: error.message, advice: error.advice, isOutage: error instanceof Outage } };
  }
}
