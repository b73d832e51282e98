// Plays one history on a lab of its own, and saves all that is needed to judge it (see records.ts).
import { appendFileSync, copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startLab } from '../e2e/lab/lab.ts';
import { holdsWithin } from '../e2e/lab/until.ts';
import { type Account, accountOf } from './account.ts';
import { type Action, describe, newWorld, perform, startsKubelet, type World } from './actions.ts';
import { describeHarm } from './harms.ts';
import { liveAlarms, owedFor } from './judge.ts';
import { capture, startWatches } from './live.ts';
import { isNamed } from './match.ts';
import type { StepPlan } from './plan.ts';
import { type History, type Step, stepDir, WATCHED_MODES, writeEmptyLists, writeJson } from './records.ts';
import { LOG_EVENTS } from './rejections.ts';
import { happenings, rest, stillHolds, type View } from './truth.ts';

/** A new kubelet takes a moment to admit its pods. */
const QUIET_AFTER_START_MS = 1500;
/** A pod with a claim cannot be replaced until the slices are back. */
const PATIENCE_AFTER_START_MS = 50_000;
/** The longest that a harm is left in place for `watch`, which may hold List back and then confirms what it sees. */
const WATCH_PATIENCE_MS = 20_000;
/** The same where there is nothing left to repair, because the rejected pods were replaced. */
const SHORT_WATCH_PATIENCE_MS = 5000;
const LAST_WORD_MS = 40_000;
const LATEST_CHURN_CAPTURE_MS = 4000;
const CAPTURE_TRIES = 3;

export type Plan = (world: World, latest: () => Account) => Iterable<StepPlan>;

type Played = Pick<Step, 'actions' | 'startedAt' | 'passing'>;

/** If this fails, the steps before the failure can still be judged. */
export async function play(version: string, plan: Plan, maxSteps: number, dir: string): Promise<void> {
  const minor = Number(version.split('.')[1]);
  const config = {
    ...LOG_EVENTS,
    cpuManagerReconcilePeriod: '1s',
    nodeStatusUpdateFrequency: '1s',
    // The defaults from 1.27. Before that, an Event or a status could take seconds to reach the API server.
    ...{ eventRecordQPS: 50, eventBurst: 100, kubeAPIQPS: 50, kubeAPIBurst: 100 },
    // A pod whose claim was refused is tried again only at the next sync.
    ...(minor >= 34 && { syncFrequency: '3s' }),
  };
  const reset = { staticManagers: true, pluginsAsDaemonSet: true, config };
  const lab = await startLab(version, { runtime: 'containerd', controllers: true, reset });
  try {
    if (minor >= 34) {
      await lab.runDraDriverAsDaemonSet();
      writeEmptyLists(dir);
    }
    await playOn(newWorld(lab, minor), version, plan, maxSteps, dir);
  } finally {
    copyFileSync(lab.kubeletLog, join(dir, 'kubelet.log'));
    writeJson(join(dir, 'containers.json'), await lab.containerHistory().catch(String));
    await lab.stop();
  }
}

async function playOn(world: World, version: string, plan: Plan, maxSteps: number, dir: string): Promise<void> {
  const history: History = { version, steps: [] };
  const watches = await startWatches(world, dir);
  const churnCaptures: Promise<void>[] = [];
  try {
    await watches.ready();
    const nothing = { actions: [], startedAt: Date.now(), passing: [] };
    let last = accountOf(await record(world, nothing, 0, stepDir(dir, 0)), undefined);
    writeJson(join(dir, 'history.json'), history);

    for (const stepPlan of plan(world, () => last)) {
      const [here, since] = [stepDir(dir, last.index + 1), last.truth.time];
      // The step before was captured while its slices may still have been on their way.
      await world.lab.waitForDraDrivers();
      const played = await act(world, stepPlan, since, () => churnCaptures.push(captureChurn(world, here)));
      if (played.actions.length === 0) continue;
      last = accountOf(await record(world, played, since, here), last);
      history.steps.push(last.actions);
      writeJson(join(dir, 'history.json'), history);

      watches.assertRunning();
      await leaveForWatch(last, dir);
      const progress = `${last.index}: ${progressOf(last)}`;
      console.error(`${version} ${progress}`);
      appendFileSync(join(dir, 'account.txt'), `${new Date(last.startedAt).toISOString()} ${progress}\n`);
      if (last.index === maxSteps) break;
    }

    // A watch has caught up once it reports one last pod.
    await world.lab.addPod('the-end');
    const hasCaughtUp = () =>
      WATCHED_MODES.every((mode) => readFileSync(join(dir, `watch-${mode}.jsonl`)).includes('the-end'));
    if (!(await holdsWithin(LAST_WORD_MS, 200, hasCaughtUp))) throw new Error('a watch did not report the last pod');
  } finally {
    await Promise.all([...churnCaptures, watches.stop()]);
  }
}

/** Pods that come together, or go together, do not wait for each other. */
async function act(world: World, plan: StepPlan, since: number, onFirstAction: () => void): Promise<Played> {
  const startedAt = Date.now();
  const actions: Action[] = [];
  const passing: View[] = [];
  for (const action of plan) {
    if (!action) continue;
    const previous = actions.at(-1);
    if (!previous) onFirstAction();
    else if (previous.do !== action.do) passing.push(await rest(world, since, 0));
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
async function record(world: World, played: Played, since: number, dir: string): Promise<Step> {
  const isStart = played.actions.some(startsKubelet);
  for (let attempt = 1; ; attempt++) {
    const truth = await (isStart
      ? rest(world, since, QUIET_AFTER_START_MS, PATIENCE_AFTER_START_MS)
      : rest(world, since, 0));
    await capture(world, dir);
    if (!(await stillHolds(truth, world, since))) {
      if (attempt < CAPTURE_TRIES) continue;
      truth.unrest.push({ workload: '', why: 'the node never held still' });
    }
    const step = { ...played, truth, happened: await happenings(world, since, truth) };
    writeJson(join(dir, 'step.json'), step);
    return step;
  }
}

/** The next step may repair the node. It begins once the watch with all evidence has had its say, or its time. */
async function leaveForWatch(account: Account, dir: string): Promise<void> {
  const canBeUndone = account.harms.length > 0 || account.changes.some(({ kind }) => kind === 'moved');
  await holdsWithin(canBeUndone ? WATCH_PATIENCE_MS : SHORT_WATCH_PATIENCE_MS, 200, () => {
    const alarms = liveAlarms(dir, 'all').filter(({ at }) => at >= account.startedAt);
    return owedFor(account).every((harm) => isNamed(harm, alarms));
  });
}

function progressOf(account: Account): string {
  const { actions, startedAt, truth } = account;
  const seconds = ((Date.now() - startedAt) / 1000).toFixed(1);
  const remarks = [...owedFor(account).map(describeHarm), ...truth.unrest.map(({ why }) => why)];
  return [...actions.map(describe), `${seconds} s`, ...remarks.map((remark) => `[${remark}]`)].join(' ');
}
