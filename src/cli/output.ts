import { unique } from '../model/collections.ts';
import { FORMAT_VERSION, type NodeFailure, type Snapshot, type SnapshotList } from '../model/snapshot.ts';
import type { Trouble } from '../model/trouble.ts';
import { toJson, toJsonLines, toYaml } from '../render/data.ts';
import { troubleText } from '../render/messages.ts';
import { asLines, paletteOf, printable, type Style } from '../render/terminal.ts';
import { type Context, note } from './context.ts';
import type { OutputFlags } from './flags.ts';

export async function styleOf({ stdout, env }: Context, flags: Partial<OutputFlags>): Promise<Style> {
  const width = stdout.columns();
  const isColourTerminal = width !== null && !env.NO_COLOR && env.TERM !== 'dumb';
  const paint = await paletteOf(flags.color === 'always' || (flags.color !== 'never' && isColourTerminal));
  return { paint, width, wide: flags.output === 'wide', headers: flags.headers ?? true };
}

/** One result in each form that `-o` can ask for. Only the one that is asked for is built. */
export interface Printable {
  document(): object;
  records(): unknown[];
  names(): string[];
  text(style: Style): string | Promise<string>;
}

export function isText({ output }: OutputFlags): boolean {
  return output === 'table' || output === 'wide';
}

async function format(context: Context, flags: OutputFlags, result: Printable): Promise<string> {
  if (flags.output === 'json') return toJson(result.document());
  if (flags.output === 'yaml') return toYaml(result.document());
  if (flags.output === 'jsonl') return toJsonLines(result.records());
  if (flags.output === 'name') return asLines(unique(result.names()).map(printable));
  return result.text(await styleOf(context, flags));
}

export async function print(context: Context, flags: OutputFlags, result: Printable): Promise<void> {
  const text = await format(context, flags, result);
  if (text !== '') context.stdout.write(text);
}

export function snapshotDocument(
  items: Snapshot[],
  failures: NodeFailure[],
  isFleet: boolean,
): Snapshot | SnapshotList {
  return !isFleet && items[0] ? items[0] : { kind: 'SnapshotList', formatVersion: FORMAT_VERSION, items, failures };
}

export function reportTrouble({ stderr }: Context, trouble: Trouble): void {
  stderr.write(troubleText(trouble, stderr.columns()));
}

export function reportFailures(context: Context, failures: NodeFailure[]): void {
  for (const { node, error } of failures) note(context, `podres: node ${node}: ${error}`);
}
