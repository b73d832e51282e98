import { type ExitStatus, FINE, TROUBLE } from '../../model/trouble.ts';
import { tour } from '../../replay/tour.ts';
import { type CommandSpec, type Invocation, speakingTo } from '../command.ts';
import type { FlagsOf } from '../flag-kinds.ts';
import { colourFlag } from '../flags.ts';
import { styleOf } from '../output.ts';

const FLAGS = [colourFlag()];

type Flags = FlagsOf<typeof FLAGS>;

function demo({ flags, context, runAgain }: Invocation<Flags>): Promise<ExitStatus> {
  const { stdout, clock } = context;
  const statuses: ExitStatus[] = [];
  const run = async (args: string[], write: (text: string) => void): Promise<void> => {
    const transcript = { ...stdout, write };
    const colour = args[0] === 'snapshot' ? [] : ['--color', flags.color];
    // The sample's runtime is in its host root, and this machine's is no part of the tour.
    const env = { ...context.env, CONTAINER_RUNTIME_ENDPOINT: undefined };
    statuses.push(
      await runAgain([...args, ...colour], { ...context, env, stdout: transcript, ...speakingTo(transcript) }),
    );
  };
  const stage = { write: stdout.write, style: styleOf(context, flags), clock, signal: context.interruption(), run };
  return tour(stage).then(() => (statuses.includes(TROUBLE) ? TROUBLE : FINE));
}

export const command: CommandSpec<typeof FLAGS> = {
  description:
    'Take a short tour on a built-in sample node, served over a real socket. It needs no cluster and no root.',
  examples: ['podres demo'],
  arguments: () => [],
  flags: FLAGS,
  run: demo,
};
