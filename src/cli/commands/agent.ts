import { Argument } from 'commander';
import type { AgentRequest } from '../../cluster/agent-protocol.ts';
import { agentReply } from '../../cluster/agent-protocol.ts';
import { localReader } from '../../node/local.ts';
import type { CommandSpec, Invocation } from '../command.ts';
import type { Status } from '../context.ts';
import { FINE } from '../context.ts';

async function agent({ args: [text = ''], context }: Invocation<object>): Promise<Status> {
  const { target, needs, timeoutMs } = JSON.parse(text) as AgentRequest;
  const reader = localReader(target, needs, { timeoutMs, clock: context.clock, signal: undefined });
  context.stdout.write(`${JSON.stringify(await agentReply(reader))}\n`);
  return FINE;
}

export const command: CommandSpec<object> = {
  description: 'Internal: what --node runs in the agent pod. It looks once and leaves the waiting to the caller.',
  examples: ['podres list --node NAME'],
  arguments: () => [new Argument('<request>')],
  options: () => [],
  run: agent,
};
