// Plays one history on a lab of its own, and saves all that is needed to judge it (see records.ts).
import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { startLab } from '../e2e/lab/lab.ts';
import { holdsWithin } from '../e2e/lab/until.ts';
import { type Action, describe, newWorld, perform, startsKubelet, type World } from './actions.ts';
import type { Harm } from './harms.ts';
import { accountOf, describeHarm, isNamed } from './judge.ts';
import type { StepPlan } from './plan.ts';
import { MODES, savePodList, saveSnapshots, saveVerdicts, startWatches, watchedFindings } from './podres.ts';
import { type History, type Step, stepDir, writeJson } from './records.ts';
import { rest, stillHolds, type Truth } from './truth.ts';

/** A new kubelet takes a moment to stop a pod that it has refused. */
const QUIET_AFTER_START_MS = 1200;
/** How long a harm is left in place for `watch` to see. */
const WATCH_PATIENCE_MS = 15_000;
const LAST_WORD_MS = 40_000;
const SNAPSHOT_TRIES = 3;

export type Plan = (world: World, latest: () => Truth) => Iterable<StepPlan>;

/** If this fails, the steps before the failure can still be judged. */
export async function play(version: string, plan: Plan, maxSteps: number, dir: string): Promise<void> {
  const minor = Number(version.split('.')[1]);
  const lab = await startLab(version, { reset: { staticManagers: true, config: configFor(minor) } });
  try {
    await playOn(newWorld(lab, minor), version, plan, maxSteps, dir);
  } finally {
    copyFileSync(lab.kubeletLog, join(dir, 'kubelet.log'));
    await lab.stop();
  }
}

function configFor(minor: number): object {
  return {
    cpuManagerReconcilePeriod: '500ms',
    featureGates: minor < 23 ? { KubeletPodResourcesGetAllocatable: true } : {},
  };
}

async function playOn(world: World, version: string, plan: Plan, maxSteps: number, dir: string): Promise<void> {
  const history: History = { version, steps: [] };
  const watches = await startWatches(world.lab, dir);
  let verdicts = Promise.resolve();
  try {
    await watches.ready();
    let before = await record(world, { actions: [], startedAt: Date.now(), passing: [] }, stepDir(dir, 0));
    writeJson(join(dir, 'history.json'), history);

    for (const stepPlan of plan(world, () => before.truth)) {
      const played = await act(world, stepPlan);
      if (played.actions.length === 0) continue;
      const index = history.steps.length + 1;
      const step = await record(world, played, stepDir(dir, index));
      history.steps.push(step.actions);
      writeJson(join(dir, 'history.json'), history);
      verdicts = verdicts.then(() => saveVerdicts(dir, index));

      const { owed } = accountOf(before, step);
      watches.assertRunning();
      await holdsWithin(WATCH_PATIENCE_MS, 200, () =>
        owed.every((harm) => isNamed(harm, watchedFindings(dir, 'both'))),
      );
      console.error(`${version} ${index}: ${progressOf(step, owed)}`);
      before = step;
      if (index === maxSteps) break;
    }

    // A watch has caught up once it reports one last pod.
    await world.lab.addPod('the-end');
    const hasCaughtUp = () => MODES.every((mode) => watchedFindings(dir, mode).some(({ pod }) => pod === 'the-end'));
    if (!(await holdsWithin(LAST_WORD_MS, 200, hasCaughtUp))) throw new Error('a watch did not report the last pod');
  } finally {
    await Promise.all([verdicts, watches.stop()]);
  }
}

async function act(world: World, plan: StepPlan): Promise<Omit<Step, 'truth'>> {
  const startedAt = Date.now();
  const actions: Action[] = [];
  const passing: Harm[] = [];
  for (const action of plan) {
    if (!action) continue;
    actions.push(action);
    await perform(world, action).catch((cause) => Promise.reject(new Error(`${describe(action)} failed`, { cause })));
    passing.push(...(await rest(world, startsKubelet(action) ? QUIET_AFTER_START_MS : 0)).harms);
  }
  return { actions, startedAt, passing };
}

/** The truth must be the same on both sides of the snapshots. */
async function record(world: World, played: Omit<Step, 'truth'>, dir: string): Promise<Step> {
  mkdirSync(dir);
  for (let attempt = 1; ; attempt++) {
    const truth = await rest(world, 0);
    await saveSnapshots(world.lab, dir);
    if (!(await stillHolds(truth, world))) {
      if (attempt < SNAPSHOT_TRIES) continue;
      truth.unrest.push({ pod: 'the node', why: 'never held still' });
    }
    const step = { ...played, truth };
    savePodList(dir, truth.pods);
    writeJson(join(dir, 'step.json'), step);
    return step;
  }
}

function progressOf({ actions, startedAt, truth: { unrest } }: Step, owed: Harm[]): string {
  const seconds = ((Date.now() - startedAt) / 1000).toFixed(1);
  const remarks = [...owed.map(describeHarm), ...unrest.map(({ pod, why }) => `${pod} ${why}`)];
  return [...actions.map(describe), `${seconds} s`, ...remarks.map((remark) => `[${remark}]`)].join(' ');
}
