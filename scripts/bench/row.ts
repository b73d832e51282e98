// Prints the rows of the Markdown table, and sets the exit status when one misses its budget.
import { statSync } from 'node:fs';
import { type Idling, measureIdling, measurePair, type Pairing } from './measure.ts';

export interface Program {
  name: string;
  command: string[];
}

export interface Budget {
  text: string;
  holds(result: Pairing): boolean;
}

export const HEADER = '| Work | podres | Beside | Its cost | Time ratio | Budget |\n|---|---|---|---|---|---|';

/** At most this many times as slow as what it is measured beside. */
export function times(limit: number): Budget {
  return { text: `${limit}×`, holds: ({ ratio }: Pairing): boolean => ratio.ms <= limit };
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
  return new RegExp(process.argv[2] ?? '').test(work);
}

function print(cells: string[], budget: string, holds: boolean): void {
  if (!holds) process.exitCode = 1;
  console.log(`| ${cells.join(' | ')} | ${budget}${holds ? '' : ' MISSED'} |`);
}

export async function timeRow(
  subject: Program,
  reference: Program,
  pairs: number,
  ...budgets: Budget[]
): Promise<void> {
  if (!isWanted(subject.name)) return;
  const result = await measurePair(subject.command, reference.command, pairs);
  const cost = ({ ms, mib }: Pairing['subject']): string => `${ms.toFixed(0)} ms, ${mib.toFixed(0)} MiB`;
  print(
    [subject.name, cost(result.subject), reference.name, cost(result.reference), `${result.ratio.ms.toFixed(2)}×`],
    budgets.map(({ text }) => text).join(', '),
    budgets.every(({ holds }) => holds(result)),
  );
}

export async function idleRow({ name, command }: Program, most: Idling, meanwhile: Promise<void>): Promise<void> {
  if (!isWanted(name)) return meanwhile;
  const { percent, mib } = await measureIdling(command, meanwhile);
  print(
    [name, `${percent.toFixed(1)}% of a core, ${mib.toFixed(0)} MiB`, '', '', ''],
    `${most.percent}%, ${most.mib} MiB`,
    percent <= most.percent && mib <= most.mib,
  );
}

export function sizeRow(work: string, file: string, limitMb: number): void {
  if (!isWanted(work)) return;
  const mb = statSync(file).size / 1e6;
  print([work, `${mb.toFixed(0)} MB`, '', '', ''], `${limitMb} MB`, mb <= limitMb);
}
