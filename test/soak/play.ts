// Plays one history on a lab of its own, and saves all that is needed to judge it (see records.ts).
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startLab } from '../e2e/lab/lab.ts';
import { holdsWithin } from '../e2e/lab/until.ts';
import { type Action, describe, newWorld, perform, startsKubelet, type World } from './actions.ts';
import { describeHarm, harmsOf } from './harms.ts';
import { capture, startWatches } from './live.ts';
import type { StepPlan } from './plan.ts';
import { type History, MODES, type Step, stepDir, writeJson } from './records.ts';
import { rest, stillHolds, type Truth, type View } from './truth.ts';

/** A new kubelet takes a moment to stop a pod that it has refused. */
const QUIET_AFTER_START_MS = 1500;
/** How long a harm is left in place for `watch` to see and confirm. */
const WATCH_PATIENCE_MS = 3000;
const LAST_WORD_MS = 40_000;
const LATEST_CHURN_CAPTURE_MS = 4000;
const CAPTURE_TRIES = 3;

export type Plan = (world: World, latest: () => Truth) => Iterable<StepPlan>;

/** If this fails, the steps before the failure can still be judged. */
export async function play(version: string, plan: Plan, maxSteps: number, dir: string): Promise<void> {
  const minor = Number(version.split('.')[1]);
  // A pod whose claim was refused is tried again only at the next sync.
  const config = { cpuManagerReconcilePeriod: '1s', ...(minor >= 34 && { syncFrequency: '5s' }) };
  const lab = await startLab(version, { runtime: 'containerd', reset: { staticManagers: true, config } });
  try {
    await playOn(newWorld(lab, minor), version, plan, maxSteps, dir);
  } finally {
    copyFileSync(lab.kubeletLog, join(dir, 'kubelet.log'));
    await lab.stop();
  }
}

async function playOn(world: World, version: string, plan: Plan, maxSteps: number, dir: string): Promise<void> {
  const history: History = { version, steps: [] };
  const watches = await startWatches(world.lab, dir);
  const churnCaptures: Promise<void>[] = [];
  try {
    await watches.ready();
    let before = await record(world, { actions: [], startedAt: Date.now(), passing: [] }, stepDir(dir, 0));
    writeJson(join(dir, 'history.json'), history);

    for (const stepPlan of plan(world, () => before.truth)) {
      const index = history.steps.length + 1;
      const played = await act(world, stepPlan, () => churnCaptures.push(captureChurn(world, stepDir(dir, index))));
      if (played.actions.length === 0) continue;
      const step = await record(world, played, stepDir(dir, index));
      history.steps.push(step.actions);
      writeJson(join(dir, 'history.json'), history);

      watches.assertRunning();
      const old = harmsOf(before.truth).map(describeHarm);
      const fresh = harmsOf(step.truth)
        .map(describeHarm)
        .filter((harm) => !old.includes(harm));
      if (fresh.length > 0) await sleep(WATCH_PATIENCE_MS);
      console.error(`${version} ${index}: ${progressOf(step, fresh)}`);
      before = step;
      if (index === maxSteps) break;
    }

    // A watch has caught up once it reports one last pod.
    await world.lab.addPod('the-end');
    const hasCaughtUp = () => MODES.every((mode) => readFileSync(join(dir, `watch-${mode}.jsonl`)).includes('the-end'));
    if (!(await holdsWithin(LAST_WORD_MS, 200, hasCaughtUp))) throw new Error('a watch did not report the last pod');
  } finally {
    await Promise.all([...churnCaptures, watches.stop()]);
  }
}

/** Pods that come together, or go together, do not wait for each other. */
async function act(world: World, plan: StepPlan, onFirstAction: () => void): Promise<Omit<Step, 'truth'>> {
  const startedAt = Date.now();
  const actions: Action[] = [];
  const passing: View[] = [];
  for (const action of plan) {
    if (!action) continue;
    const previous = actions.at(-1);
    if (!previous) onFirstAction();
    else if (previous.do !== action.do) passing.push(await rest(world, 0));
    actions.push(action);
    await perform(world, action).catch((cause) => Promise.reject(new Error(`${describe(action)} failed`, { cause })));
  }
  return { actions, startedAt, passing };
}

/** At a moment that nobody chose. If the kubelet is down just then, there is no span.json and nothing to judge. */
async function captureChurn(world: World, step: string): Promise<void> {
  await sleep(Math.random() * LATEST_CHURN_CAPTURE_MS);
  const [dir, from] = [join(step, 'churn'), Date.now()];
  await capture(world, dir).then(
    () => writeJson(join(dir, 'span.json'), { from, to: Date.now() }),
    (error) => writeJson(join(dir, 'error.json'), String(error)),
  );
}

/** The truth must be the same on both sides of the capture. */
async function record(world: World, played: Omit<Step, 'truth'>, dir: string): Promise<Step> {
  for (let attempt = 1; ; attempt++) {
    const truth = await rest(world, played.actions.some(startsKubelet) ? QUIET_AFTER_START_MS : 0);
    await capture(world, dir);
    if (!(await stillHolds(truth, world))) {
      if (attempt < CAPTURE_TRIES) continue;
      truth.unrest.push({ pod: 'the node', why: 'never held still' });
    }
    const step = { ...played, truth };
    writeJson(join(dir, 'step.json'), step);
    return step;
  }
}

function progressOf({ actions, startedAt, truth: { unrest } }: Step, harms: string[]): string {
  const seconds = ((Date.now() - startedAt) / 1000).toFixed(1);
  const remarks = [...harms, ...unrest.map(({ pod, why }) => `${pod} ${why}`)];
  return [...actions.map(describe), `${seconds} s`, ...remarks.map((remark) => `[${remark}]`)].join(' ');
}
