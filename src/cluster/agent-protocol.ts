// What podres says to the copy of itself that it sends to a node. Both ends are always the same version.
import type { Snapshot } from '../model/snapshot.ts';

export const AGENT_COMMAND = 'agent';

export interface AgentRequest {
  api: string;
  timeoutMs: number;
  allocatable: boolean;
}

interface AgentFailure {
  message: string;
  advice: string | null;
  isOutage: boolean;
}

export type AgentReply = { snapshot: Snapshot } | { failure: AgentFailure };

export function agentArguments(socket: string, { api, timeoutMs, allocatable }: AgentRequest): string[] {
  const flags = [`--socket=${socket}`, `--api=${api}`, `--timeout=${timeoutMs}ms`];
  return [AGENT_COMMAND, ...flags, ...(allocatable ? ['--allocatable'] : [])];
}
