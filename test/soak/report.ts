// The mistakes of each history, and one table of them all.
import Table from 'cli-table3';
import { COMMANDS, isFailure, type Mistake, type Score } from './judge.ts';
import { MODES } from './podres.ts';

/** One line for a mistake, however many commands and modes made it. */
export function failuresOf({ mistakes }: Score): string[] {
  const madeBy = new Map<string, string[]>();
  for (const { step, type, what, command, mode } of mistakes.filter(isFailure).sort((a, b) => a.step - b.step)) {
    const line = `step ${step}, ${type}: ${what}`;
    madeBy.set(line, [...(madeBy.get(line) ?? []), `${command}/${mode}`]);
  }
  return [...madeBy].map(([line, commands]) => `${line} (${commands.join(', ')})`);
}

export function tableOf(scores: Score[]): string {
  const head = ['version', 'steps', 'restarts', 'harms', 'not at rest', 'evidence', ...COMMANDS];
  const table = new Table({ head, style: { head: [], border: [], compact: true } });
  const rows = (label: string, of: Score[]) => {
    const totals = (['steps', 'restarts', 'harms', 'restless'] as const).map((key) =>
      of.reduce((sum, score) => sum + score[key], 0),
    );
    for (const mode of MODES) {
      const mistakes = of.flatMap((score) => score.mistakes).filter((mistake) => mistake.mode === mode);
      const lead = [label, ...totals].map((cell) => (mode === MODES[0] ? cell : ''));
      table.push([...lead, mode, ...COMMANDS.map((command) => cellOf(mistakes.filter((m) => m.command === command)))]);
    }
  };
  for (const score of scores) rows(score.version, [score]);
  if (scores.length > 1) rows('all', scores);
  return `${table}\nEach cell is: false warnings and faults / missed harms.`;
}

function cellOf(mistakes: Mistake[]): string {
  const count = (type: Mistake['type']) => mistakes.filter((mistake) => mistake.type === type).length;
  return `${count('false')} / ${count('missed')}${count('trouble') > 0 ? `, ${count('trouble')} failed` : ''}`;
}
