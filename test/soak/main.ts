// Random histories on real kubelets. podres's verdicts are judged by what the runtime gave each container.
import { existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { installKubernetes } from '../e2e/lab/install.ts';
import { LAB_DIR } from '../e2e/lab/paths.ts';
import { judge, type Score } from './judge.ts';
import { randomPlan } from './plan.ts';
import { type Plan, play } from './play.ts';
import { saveVerdicts } from './podres.ts';
import { type History, readJson } from './records.ts';
import { failuresOf, tableOf } from './report.ts';

const VERSIONS = ['1.22.4', '1.25.3', '1.29.4', '1.31.4', '1.33.4', '1.34.3'];
const FAILED = 1;
const TROUBLE = 2;

interface Options {
  seed: string;
  steps: number;
  labs: number;
  keep?: boolean;
  replay?: string;
  judge?: string[];
}

const program = new Command('npm run soak --')
  .description('Status 1 for a false warning or fault, or a harm missed with both runtime and pod list. 2 for trouble.')
  .argument('[versions...]', "any of conda-forge's from 1.21 to 1.34", VERSIONS)
  .option('--seed <text>', "repeats the choice of actions, but not the kubelet's own choices", '1')
  .option('--steps <count>', 'on each version', count, 50)
  .option('--labs <count>', 'side by side', count, 3)
  .option('--keep', 'also keep the files of a history that passes')
  .option('--replay <file>', 'play a history.json again')
  .option(
    '--judge <dirs...>',
    "judge saved histories again: check and diff run anew, watch's findings are the saved ones",
  )
  .exitOverride(({ exitCode }) => process.exit(exitCode && TROUBLE))
  .parse();
const options = program.opts<Options>();

// An exit, unlike a signal, ends the watches.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(TROUBLE));
process.setMaxListeners(0);

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1.');
  return Number(text);
}

function checkedVersion(text: string): string {
  if (!/^1\.(2[1-9]|3[0-4])\.\d+$/.test(text))
    throw new Error(`${text} is not a full version from 1.21 to 1.34, such as 1.29.4.`);
  return text;
}

function raiseStatus(status: number): void {
  process.exitCode = Math.max(Number(process.exitCode ?? 0), status);
}

function report(dir: string): Score {
  const score = judge(dir);
  const failures = failuresOf(score);
  if (failures.length > 0) {
    raiseStatus(FAILED);
    console.log(
      [`${score.version} failed. To play it again: --replay ${join(dir, 'history.json')}`, ...failures].join('\n  '),
    );
  }
  return score;
}

async function soak(version: string, plan: Plan, steps: number): Promise<Score | undefined> {
  mkdirSync(join(LAB_DIR, 'soak'), { recursive: true });
  const dir = mkdtempSync(join(LAB_DIR, 'soak', `${version}-`));
  let isKept = options.keep;
  try {
    await play(version, plan, steps, dir);
  } catch (error) {
    console.error(`${version} stopped early:`, error);
    raiseStatus(TROUBLE);
    isKept = true;
  }
  const score = existsSync(join(dir, 'history.json')) ? report(dir) : undefined;
  if (isKept || !score || failuresOf(score).length > 0) console.log(`The files of ${version} are in ${dir}`);
  else rmSync(dir, { recursive: true });
  return score;
}

async function judgeAgain(dir: string): Promise<Score> {
  for (const previous of readJson<History>(dir, 'history.json').steps.keys()) await saveVerdicts(dir, previous + 1);
  return report(dir);
}

function jobs(): (() => Promise<Score | undefined>)[] {
  if (options.judge) return options.judge.map((dir) => () => judgeAgain(resolve(dir)));
  if (options.replay) {
    const history = readJson<History>(options.replay);
    installKubernetes([checkedVersion(history.version)]);
    return [() => soak(history.version, () => history.steps, history.steps.length)];
  }
  const versions: string[] = program.processedArgs[0].map(checkedVersion);
  installKubernetes(versions);
  return versions.map((version) => {
    const plan: Plan = (world, latest) => randomPlan(world, `${options.seed} ${version}`, latest);
    return () => soak(version, plan, options.steps);
  });
}

try {
  const scores: (Score | undefined)[] = [];
  // The workers share one iterator, so each job runs once.
  const queue = jobs().entries();
  const work = async () => {
    for (const [index, job] of queue) scores[index] = await job();
  };
  await Promise.all(Array.from({ length: options.labs }, work));
  console.log(tableOf(scores.filter((score) => score !== undefined)));
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exit(TROUBLE);
}
