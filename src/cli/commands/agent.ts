import { Option } from 'commander';
import { AGENT_COMMAND, type AgentReply } from '../../cluster/agent-protocol.ts';
import { Outage, Trouble } from '../../model/trouble.ts';
import { numaCpusOf } from '../../node/node-files.ts';
import { lookerFor } from '../../sources/live.ts';
import type { CommandSpec, Invocation } from '../command.ts';
import { type Context, FINE, type Status } from '../context.ts';
import { callFlags, type SourceFlags } from '../flags.ts';

type Flags = SourceFlags & { allocatable?: boolean };

async function replyOf(flags: Flags, context: Context): Promise<AgentReply> {
  const allocatable = flags.allocatable ?? false;
  try {
    const { snapshot } = await lookerFor(flags, { api: 'both', allocatable, files: false }, context)();
    // A container's /sys shows the node's own topology.
    return { snapshot: { ...snapshot, numaCpus: allocatable ? numaCpusOf('/') : [] } };
  } catch (error) {
    if (!(error instanceof Trouble)) throw error;
    return { failure: { message: error.message, advice: error.advice, isOutage: error instanceof Outage } };
  }
}

async function agent({ flags, context }: Invocation<Flags>): Promise<Status> {
  context.stdout.write(`${JSON.stringify(await replyOf(flags, context))}\n`);
  return FINE;
}

export const agentCommand: CommandSpec<Flags> = {
  name: AGENT_COMMAND,
  summary: null,
  description: 'Internal: what --node runs in the agent pod. It looks once and leaves the waiting to the caller.',
  examples: ['podres list --node NAME'],
  arguments: () => [],
  options: () => [
    new Option('--socket <path>').makeOptionMandatory(),
    new Option('--allocatable'),
    ...callFlags('both'),
  ],
  run: agent,
};
