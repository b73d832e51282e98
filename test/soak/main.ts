// Random histories on real kubelets and containerd. podres is judged by what containerd gave each container.
import { existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import pMap from 'p-map';
import { installKubernetes, installRuntime } from '../e2e/lab/install.ts';
import { LAB_DIR } from '../e2e/lab/paths.ts';
import { judge, type Score } from './judge.ts';
import { randomPlan } from './plan.ts';
import { type Plan, play } from './play.ts';
import { type History, readJson } from './records.ts';
import { meetsTargets, mistakesOf, tableOf } from './report.ts';
import { currentPodres } from './saved.ts';

const VERSIONS = ['1.25.3', '1.29.4', '1.34.3'];
const FAILED = 1;
const TROUBLE = 2;

interface Options {
  seed: string;
  steps: number;
  labs: number;
  keep?: string;
  verbose?: boolean;
  replay?: string;
  judge?: string[];
}

const program = new Command('npm run soak --')
  .description('Status 1 if a row of the table misses its target, and 2 for trouble.')
  .argument('[versions...]', "any of conda-forge's from 1.25 to 1.34", VERSIONS)
  .option('--seed <text>', "repeats the choice of actions, but not the kubelet's own choices", '1')
  .option('--steps <count>', 'on each version', count, 100)
  .option('--labs <count>', 'side by side', count, 2)
  .option('--keep <dir>', 'save every history there, and not only those with a mistake')
  .option('--verbose', 'also list the mistakes that have no target')
  .option('--replay <file>', 'play a history.json again')
  .option('--judge <dirs...>', 'judge saved histories with the current source, without a kubelet')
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

function install(versions: string[]): void {
  const wrong = versions.find((text) => !/^1\.(2[5-9]|3[0-4])\.\d+$/.test(text));
  if (wrong !== undefined) throw new Error(`${wrong} is not a full version from 1.25 to 1.34, such as 1.29.4.`);
  installKubernetes(versions);
  installRuntime();
}

/** Gives the history's folder. */
async function record(version: string, plan: Plan, steps: number): Promise<string> {
  const parent = resolve(options.keep ?? join(LAB_DIR, 'soak'));
  mkdirSync(parent, { recursive: true });
  const dir = mkdtempSync(join(parent, `${version}-`));
  await play(version, plan, steps, dir).catch((error: unknown) => {
    console.error(`${version} stopped early:`, error);
    process.exitCode = TROUBLE;
  });
  return dir;
}

async function recordAll(): Promise<string[]> {
  if (options.replay) {
    const { version, steps } = readJson<History>(options.replay);
    install([version]);
    return [await record(version, () => steps, steps.length)];
  }
  const versions: string[] = program.processedArgs[0];
  install(versions);
  const planFor =
    (version: string): Plan =>
    (world, latest) =>
      randomPlan(world, `${options.seed} ${version}`, latest);
  return pMap(versions, (version) => record(version, planFor(version), options.steps), { concurrency: options.labs });
}

async function judgeNew(dir: string): Promise<Score | undefined> {
  const score = existsSync(join(dir, 'history.json')) ? await judge(dir, 'live', currentPodres) : undefined;
  const isKept = options.keep || process.exitCode || !score || mistakesOf([score], false).length > 0;
  if (isKept) console.log(`The files of a history are in ${dir}`);
  else rmSync(dir, { recursive: true });
  return score;
}

/** Judging keeps this process busy, so it waits until every lab has stopped. */
async function scores(): Promise<(Score | undefined)[]> {
  const oneByOne = { concurrency: 1 };
  if (options.judge) return pMap(options.judge, (dir) => judge(resolve(dir), 'replayed', currentPodres), oneByOne);
  return pMap(await recordAll(), judgeNew, oneByOne);
}

try {
  const all = (await scores()).filter((score) => score !== undefined);
  console.log([...mistakesOf(all, options.verbose ?? false), tableOf(all)].join('\n'));
  if (!meetsTargets(all)) process.exitCode ??= FAILED;
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exit(TROUBLE);
}
