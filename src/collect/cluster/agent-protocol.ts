// What podres says to the copy of itself that it sends to a node. Both ends are always the same version.
// The agent looks once when it starts, and again for each line of its input. Each answer is one line.
import type { Clock } from '../../model/clock.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { KubeletUnavailable, Trouble } from '../../model/trouble.ts';
import { localReader } from '../node/local.ts';
import type { Target } from '../node/locate.ts';
import { bootIdOf } from '../node/node-files.ts';
import { adding, type Needs, type NodeReader, type ReadResult } from '../reader.ts';

const AGENT_COMMAND = 'agent';
export const LOOK_AGAIN = '\n';
export const LOOK_URGENTLY = '!\n';

/** A connection can be lost without the agent's input ending. podres opens a new one when it next looks. */
const IDLE_MS = 600_000;

export interface AgentRequest {
  target: Target;
  needs: Needs;
  timeoutMs: number;
}

interface AgentFailure {
  message: string;
  advice: string | null;
  isOutage: boolean;
  partialSnapshot: Snapshot | null;
}

export type AgentReply = Pick<ReadResult, 'snapshot' | 'logged' | 'plugins' | 'isStale'> | { failure: AgentFailure };

/** The command for the agent's container. It runs the program that its input begins with, and leaves it the rest. */
export function agentCommand(program: string, request: AgentRequest): string[] {
  const loader = [
    `const { stdin, exit } = process, idle = setTimeout(exit, ${IDLE_MS}).unref(), parts = [];`,
    `let left = ${Buffer.byteLength(program)};`,
    "stdin.on('data', (part) => { idle.refresh();",
    "if (left > 0 && parts.push(part) && (left -= part.length) <= 0) Function('require', Buffer.concat(parts))(require); });",
  ];
  return ['node', '-e', loader.join(' '), 'podres', AGENT_COMMAND, JSON.stringify(request)];
}

async function replyOf(reader: NodeReader, isUrgent = false): Promise<AgentReply> {
  try {
    const { snapshot, logged = [], plugins, isStale } = await reader.look(isUrgent);
    return { snapshot, logged, plugins, isStale };
  } catch (error) {
    if (!(error instanceof Trouble)) throw error;
    const partialSnapshot = error instanceof KubeletUnavailable ? error.partialSnapshot : null;
    // The usual advice would name paths that exist only in the agent's container.
    const advice = partialSnapshot
      ? 'See `systemctl status kubelet` and `journalctl -u kubelet` on the node.'
      : error.advice;
    return {
      failure: { message: error.message, advice, isOutage: error instanceof KubeletUnavailable, partialSnapshot },
    };
  }
}

export async function* agentReplies(
  { target, needs, timeoutMs }: AgentRequest,
  input: AsyncIterable<Buffer>,
  clock: Clock,
): AsyncGenerator<AgentReply> {
  // A container has a host name of its own, but shares the node's kernel.
  const reader = adding(localReader(target, needs, { timeoutMs, clock, signal: undefined }), (snapshot) => ({
    ...snapshot,
    node: null,
    bootId: bootIdOf(null),
  }));
  yield replyOf(reader);
  for await (const line of input) yield replyOf(reader, line.includes(LOOK_URGENTLY));
}
