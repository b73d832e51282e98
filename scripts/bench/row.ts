// Prints the rows of the Markdown table, and sets the exit status when one misses its budget.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { type Idling, measureIdling, measurePair, type Pairing, type Program } from './measure.ts';
import { pathFor } from './stage.ts';

const { values, positionals } = parseArgs({ options: { against: { type: 'string' } }, allowPositionals: true });
/** A built checkout. Each row is then measured beside the same work in that build. */
export const OTHER_BUILD = values.against;
export const EXECUTABLE = pathFor('podres');
export const OTHER_EXECUTABLE = pathFor('other podres');
export const LAUNCHER = 'bin/podres.cjs';

/** One build may be this much slower than another, which is about the noise of a quiet machine. */
const MAX_SLOWDOWN = 1.05;
const MIN_COMPARED_PAIRS = 5;

export interface Budget {
  text: string;
  holds(result: Pairing): boolean;
}

export const HEADER = '| Work | podres | Beside | Its cost | Time ratio | Budget |\n|---|---|---|---|---|---|';

/** At most this many times as slow as what it is measured beside. */
export function times(limit: number): Budget {
  return { text: `${limit}×`, holds: ({ ratio }: Pairing): boolean => ratio.ms <= limit };
}

export function timesTheMemory(limit: number): Budget {
  return { text: `${limit}× its memory`, holds: ({ ratio }: Pairing): boolean => ratio.mib <= limit };
}

export function seconds(limit: number): Budget {
  return { text: `${limit} s`, holds: ({ subject }: Pairing): boolean => subject.ms <= limit * 1000 };
}

export function mebibytes(limit: number): Budget {
  return { text: `${limit} MiB`, holds: ({ subject }: Pairing): boolean => subject.mib <= limit };
}

/** For time and memory at ten times the size. */
export const LINEAR: Budget = {
  text: '12×',
  holds: ({ ratio }: Pairing): boolean => ratio.ms <= 12 && ratio.mib <= 12,
};

export function isWanted(work: string): boolean {
  return new RegExp(positionals[0] ?? '').test(work);
}

function print(cells: string[], budget: string, holds: boolean): void {
  if (!holds) process.exitCode = 1;
  console.log(`| ${cells.join(' | ')} | ${budget}${holds ? '' : ' MISSED'} |`);
}

function inOtherBuild(program: Program, checkout: string): Program {
  const others: Record<string, string> = { [EXECUTABLE]: OTHER_EXECUTABLE, [LAUNCHER]: join(checkout, LAUNCHER) };
  return { name: 'the other build', command: program.command.map((word) => others[word] ?? word) };
}

async function printPairing(subject: Program, reference: Program, pairs: number, budgets: Budget[]): Promise<void> {
  const result = await measurePair(subject, reference, pairs);
  const cost = ({ ms, mib }: Pairing['subject']): string => `${ms.toFixed(0)} ms, ${mib.toFixed(0)} MiB`;
  print(
    [subject.name, cost(result.subject), reference.name, cost(result.reference), `${result.ratio.ms.toFixed(2)}×`],
    budgets.map(({ text }) => text).join(', '),
    budgets.every(({ holds }) => holds(result)),
  );
}

export async function timeRow(
  subject: Program,
  reference: Program,
  pairs: number,
  ...budgets: Budget[]
): Promise<void> {
  if (!isWanted(subject.name)) return;
  if (OTHER_BUILD === undefined) return printPairing(subject, reference, pairs, budgets);
  // A row without a budget repeats the work of another row.
  if (budgets.length === 0) return;
  await printPairing(subject, inOtherBuild(subject, OTHER_BUILD), Math.max(pairs, MIN_COMPARED_PAIRS), [
    times(MAX_SLOWDOWN),
  ]);
}

export async function idleRow(subject: Program, most: Idling, meanwhile: Promise<void>): Promise<void> {
  if (!isWanted(subject.name)) return meanwhile;
  const other = OTHER_BUILD === undefined ? undefined : inOtherBuild(subject, OTHER_BUILD);
  const [own, beside] = await Promise.all([
    measureIdling(subject.command, meanwhile),
    other && measureIdling(other.command, meanwhile),
  ]);
  const cost = ({ percent, mib }: Idling): string => `${percent.toFixed(1)}% of a core, ${mib.toFixed(0)} MiB`;
  print(
    [subject.name, cost(own), other?.name ?? '', beside ? cost(beside) : '', ''],
    `${most.percent}%, ${most.mib} MiB`,
    own.percent <= most.percent && own.mib <= most.mib,
  );
}

export function sizeRow(work: string, file: string, limitMb: number): void {
  if (!isWanted(work)) return;
  const mb = statSync(file).size / 1e6;
  print([work, `${mb.toFixed(0)} MB`, '', '', ''], `${limitMb} MB`, mb <= limitMb);
}
