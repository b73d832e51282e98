// The commands that take `-o prometheus`.

import { type ExitStatus, TROUBLE } from '../model/trouble.ts';
import { runMetrics } from '../render/metrics.ts';
import type { Invocation } from './command.ts';
import { DATA_FORMATS, type Format, type OutputFlags } from './flags.ts';

export const METRIC_FORMATS: Format[] = [...DATA_FORMATS, 'prometheus'];

/** However the command ends, its metrics say so. An empty file would raise no alert. */
export function withRunMetrics<Flags extends OutputFlags>(
  command: string,
  run: (invocation: Invocation<Flags>) => Promise<ExitStatus>,
): (invocation: Invocation<Flags>) => Promise<ExitStatus> {
  return async (invocation: Invocation<Flags>): Promise<ExitStatus> => {
    const { flags, context } = invocation;
    let status: ExitStatus = TROUBLE;
    try {
      status = await run(invocation);
      return status;
    } finally {
      if (flags.output === 'prometheus')
        context.stdout.write(runMetrics(command, status !== TROUBLE, context.clock.now()));
    }
  };
}
