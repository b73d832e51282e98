// `podres agent`: the hidden command that runs in an agent pod.

import { Argument } from 'commander';
import { type AgentRequest, agentReplies } from '../../collect/cluster/agent.ts';
import { type ExitStatus, FINE } from '../../model/trouble.ts';
import type { CommandSpec, Invocation } from '../command.ts';

async function agent({ args: [text = ''], context }: Invocation<object>): Promise<ExitStatus> {
  for await (const reply of agentReplies(JSON.parse(text) as AgentRequest, context.stdin(), context.clock))
    context.stdout.write(`${JSON.stringify(reply)}\n`);
  return FINE;
}

export const command: CommandSpec<[]> = {
  description: 'Internal: the command that --node runs in the agent pod. It reads the node on each request.',
  examples: ['podres list --node NAME'],
  arguments: () => [new Argument('<request>')],
  flags: [],
  run: agent,
};
