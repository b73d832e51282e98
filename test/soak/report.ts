// The mistakes of the histories, and one table of them all.
import Table from 'cli-table3';
import { startsKubelet } from './actions.ts';
import { MEASURES, type Measure, type Score, type Trial } from './judge.ts';
import { MODES, type Mode } from './records.ts';

const everywhere = (share: number) => ({ node: share, log: share, all: share });
const ALWAYS = everywhere(1);
const HEADINGS: Record<Mode, string> = { node: 'node alone', log: 'with the log', all: 'all evidence' };

/** The least share that has to be right. The rest is only counted: some harms cannot be seen from the node alone. */
const TARGETS: Record<Measure, Partial<Record<Mode, number>>> = {
  'check quiet': ALWAYS,
  'churn quiet': ALWAYS,
  'diff quiet': ALWAYS,
  'watch quiet': ALWAYS,
  finished: ALWAYS,
  replaced: ALWAYS,
  'check names': { all: 1 },
  'diff names': { all: 1 },
  'watch names': { all: 1 },
  cause: ALWAYS,
  'killed by restart': { ...everywhere(0.9), all: 1 },
  'killed by reboot': { ...everywhere(0.9), all: 1 },
  foreseen: everywhere(0.95),
  precise: everywhere(0.5),
  'broken status': { all: 1 },
  'shared status': ALWAYS,
  'healthy status': ALWAYS,
  'healthy ok': {},
};

function tally(trials: Trial[], measure: string, mode: Mode): { right: number; total: number; isMet: boolean } {
  const own = trials.filter((trial) => trial.measure === measure && trial.mode === mode);
  const right = own.filter(({ mistakes }) => mistakes.length === 0).length;
  return { right, total: own.length, isMet: right >= own.length * (TARGETS[measure as Measure][mode] ?? 0) };
}

export function meetsTargets(scores: Score[]): boolean {
  const trials = scores.flatMap((score) => score.trials);
  return Object.keys(MEASURES).every((measure) => MODES.every((mode) => tally(trials, measure, mode).isMet));
}

/** One line for a mistake, however many steps and modes made it. Those without a target only if `all`. */
export function mistakesOf(scores: Score[], all: boolean): string[] {
  return scores
    .flatMap(({ trials }) => {
      const madeIn = new Map<string, Trial[]>();
      for (const trial of trials.filter(({ measure, mode }) => all || TARGETS[measure][mode] !== undefined)) {
        for (const line of trial.mistakes.map((mistake) => `${trial.measure}: ${mistake}`)) {
          madeIn.set(line, [...(madeIn.get(line) ?? []), trial]);
        }
      }
      return [...madeIn].map(([line, made]) => {
        const [first, ...others] = new Set(made.map(({ where }) => where));
        const modes = [...new Set(made.map(({ mode }) => mode))].join(', ');
        return `${line}\n    ${first}${others.length > 0 ? ` and ${others.length} more` : ''} (${modes})`;
      });
    })
    .sort();
}

export function tableOf(scores: Score[]): string {
  const trials = scores.flatMap((score) => score.trials);
  const table = new Table({
    head: ['', ...MODES.map((mode) => HEADINGS[mode])],
    style: { head: [], border: [], compact: true },
  });
  for (const [measure, label] of Object.entries(MEASURES)) {
    const tallies = MODES.map((mode) => tally(trials, measure, mode));
    table.push([
      label,
      ...tallies.map(({ right, total, isMet }) =>
        total === 0 ? '-' : `${right} of ${total}${isMet ? '' : ' FAILED'}`,
      ),
    ]);
  }
  const steps = scores.flatMap(({ accounts }) => accounts);
  const starts = steps.flatMap(({ actions }) => actions).filter(startsKubelet).length;
  const restless = steps.filter(({ truth }) => truth.unrest.length > 0).length;
  return `${table}\n${steps.length} steps, with ${starts} restarts and reboots. ${restless} did not come to rest.`;
}
