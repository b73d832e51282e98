// `podres demo`: runs the tour of the sample node.

import { type ExitStatus, FINE, TROUBLE } from '../../model/trouble.ts';
import { tour } from '../../replay/tour.ts';
import { type CommandSpec, type Invocation, stderrWriters } from '../command.ts';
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
    // The demo must use the sample's runtime, never this machine's.
    const env = { ...context.env, CONTAINER_RUNTIME_ENDPOINT: undefined };
    const sample = { ...context, env, stdout: transcript, ...stderrWriters(transcript) };
    statuses.push(await runAgain([...args, ...colour], sample));
  };
  const stage = { write: stdout.write, style: styleOf(context, flags), clock, signal: context.interruption(), run };
  return tour(stage).then(() => (statuses.includes(TROUBLE) ? TROUBLE : FINE));
}

export const command: CommandSpec<typeof FLAGS> = {
  description: 'Take a short tour of a built-in sample node. It needs no cluster and no root.',
  examples: ['podres demo'],
  flags: FLAGS,
  run: demo,
};
