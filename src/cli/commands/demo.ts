import type { CommandSpec, Invocation } from '../command.ts';
import type { Status } from '../context.ts';
import { colourFlag, type OutputFlags } from '../flags.ts';

type Flags = Pick<OutputFlags, 'color'>;

export const demoCommand: CommandSpec<Flags> = {
  name: 'demo',
  summary: 'take a short tour on a sample node; needs no cluster',
  description:
    'Take a short tour on a built-in sample node, served over a real socket. It needs no cluster and no root.',
  examples: ['podres demo'],
  arguments: () => [],
  options: () => [colourFlag()],
  run: async ({ flags, context }: Invocation<Flags>): Promise<Status> =>
    (await import('../tour.ts')).tour(flags, context),
};
