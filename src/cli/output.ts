// Prints a result in the format that `-o` asks for.

import { unique } from '../model/collections.ts';
import { type ExitStatus, TROUBLE, type Trouble } from '../model/trouble.ts';
import { toJson, toJsonLines, toYaml } from '../render/data.ts';
import { runMetrics } from '../render/metrics.ts';
import { asLines, colours, NO_COLOURS, printable, type Style, troubleText } from '../render/terminal.ts';
import type { Context, Invocation } from './command.ts';
import { DATA_FORMATS, type Format, type OutputFlags } from './flags.ts';

export function styleOf({ stdout, env }: Context, flags: Partial<OutputFlags>): Style {
  const width = stdout.columns();
  const isColourTerminal = width !== null && !env.NO_COLOR && env.TERM !== 'dumb';
  const paint = flags.color === 'always' || (flags.color !== 'never' && isColourTerminal) ? colours() : NO_COLOURS;
  return { paint, width, wide: flags.output === 'wide', headers: flags.headers ?? true };
}

/** One result in each form that `-o` can ask for. Only the one that is asked for is built. */
export interface Printable {
  document(): object;
  records(): unknown[];
  names(): string[];
  text(style: Style): string;
  metrics?(): string;
}

export function isText({ output }: OutputFlags): boolean {
  return output === 'table' || output === 'wide';
}

function format(context: Context, flags: OutputFlags, result: Printable): string {
  if (flags.output === 'json') return toJson(result.document());
  if (flags.output === 'yaml') return toYaml(result.document());
  if (flags.output === 'jsonl') return toJsonLines(result.records());
  if (flags.output === 'name') return asLines(unique(result.names()).map(printable));
  if (flags.output === 'prometheus' && result.metrics) return result.metrics();
  return result.text(styleOf(context, flags));
}

export function print(context: Context, flags: OutputFlags, result: Printable): void {
  const text = format(context, flags, result);
  if (text !== '') context.stdout.write(text);
}

export function reportTrouble({ stderr }: Context, trouble: Trouble): void {
  stderr.write(troubleText(trouble, stderr.columns()));
}

export const METRIC_FORMATS: Format[] = [...DATA_FORMATS, 'prometheus'];

/** Prints `podres_success` however the command ends, because an empty file would raise no alert. */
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
