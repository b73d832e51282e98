// Holds what podres says of a saved history against what happened in it.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Pod } from '../e2e/lab/inside/api.ts';
import { type Account, accountsOf, type Explained, isOfSamePod, isOfSameWorkload } from './account.ts';
import { startsKubelet, workloadOf } from './actions.ts';
import { describeHarm, HARDWARE, type Harm, harmOf, hasEnded, podWith, uidOf } from './harms.ts';
import { isAbout, isAlarm, isNamed, isOfPod, isTrue } from './match.ts';
import { evidenceFlags, MODES, type Mode, readJson, type Span, stepDir, WATCHED_MODES } from './records.ts';
import type { Finding, Podres } from './saved.ts';

/** `watch` may hold a comparison for its --wait, and then confirms it. */
const WATCH_LAG_MS = 36_000;
/** A kubelet has admitted its pods by then. */
const LATE_PLUGIN_MS = 2000;
/** A kubelet has stopped the pods that it rejected by then. */
const NEAR_START_MS = 15_000;

export const MEASURES = {
  'check quiet': 'check at rest: no false alarm',
  'churn quiet': 'check during churn: no false alarm',
  'diff quiet': 'diff: no false alarm',
  'watch quiet': 'watch: no false alarm',
  finished: 'check: no alarm for a finished job that was rejected',
  replaced: 'check: no alarm for a rejected pod that was replaced',
  'check names': 'check: harms named',
  'diff names': 'diff: harms named',
  'watch names': 'watch: harms named',
  cause: 'causes given that are right',
  'killed by restart': 'diff: running pods that a restart killed, named',
  'killed by reboot': 'diff: running pods rejected after a reboot, named',
  foreseen: '--before: harmed pods foreseen',
  precise: '--before: named pods harmed, with late plugins',
  'broken status': 'broken nodes that do not get status 0',
  'shared status': 'the same, with a device forgotten or shared',
  'healthy status': 'healthy nodes that get status 0',
  'healthy ok': 'healthy nodes called ok',
};
export type Measure = keyof typeof MEASURES;

/** One thing that podres got right or wrong. */
export interface Trial {
  measure: Measure;
  mode: Mode;
  /** The folder that shows it. */
  where: string;
  mistakes: string[];
}

export interface Score {
  accounts: Account[];
  trials: Trial[];
}

interface Report {
  status: number;
  verdict: string;
  findings: Finding[];
  caveats: string[];
}

type Note = (measure: Measure, mistakes: string[]) => void;

/** `check` and `diff` always run again. `watch` is judged by what it printed live, or by a replay of its record. */
export async function judge(dir: string, watch: 'live' | 'replayed', podres: Podres): Promise<Score> {
  const accounts = accountsOf(dir);
  const trials: Trial[] = [];
  const noteIn =
    (where: string, mode: Mode): Note =>
    (measure, mistakes) =>
      trials.push({ measure, mode, where, mistakes });
  const endOf = ({ index }: Account) => accounts[index]?.startedAt ?? Number.POSITIVE_INFINITY;
  const during = ({ from, to }: Span) => accounts.filter((step) => step.startedAt <= to && endOf(step) >= from);
  const snapshotOf = (capture: string, mode: Mode) => join(capture, `${mode}.json`);

  async function addEvidence(capture: string, now: number): Promise<void> {
    for (const mode of MODES.filter((mode) => mode !== 'node')) {
      const file = snapshotOf(capture, mode);
      rmSync(file, { force: true });
      await podres(
        ['snapshot', file, '--from', snapshotOf(capture, 'node'), ...evidenceFlags(mode, dir, capture)],
        now,
      );
    }
  }
  async function reportOf(args: string[], now: number): Promise<Report> {
    const { status, stdout } = await podres([...args, '-o', 'json'], now);
    return { ...JSON.parse(stdout), status };
  }

  await addEvidence(stepDir(dir, 0), accounts[0]?.startedAt ?? Date.now());
  for (const step of accounts) {
    const [before, after] = [stepDir(dir, step.index - 1), stepDir(dir, step.index)];
    const now = step.truth.time;
    await addEvidence(after, now);
    for (const mode of MODES) {
      const files = [snapshotOf(before, mode), snapshotOf(after, mode)] as const;
      judgeCheck(step, mode, await reportOf(['check', files[1]], now), noteIn(after, mode));
      judgeDiff(step, mode, await reportOf(['diff', ...files], now), noteIn(after, mode));
      const event = plainStartOf(step);
      if (!event) continue;
      const prediction = await reportOf(['check', files[0], '--before', event.do], step.before.time);
      judgePrediction(step, event, prediction, noteIn(before, mode));
    }

    const churn = join(after, 'churn');
    if (!existsSync(join(churn, 'span.json'))) continue;
    const span = readJson<Span>(churn, 'span.json');
    await addEvidence(churn, span.to);
    for (const mode of MODES) {
      const { findings } = await reportOf(['check', snapshotOf(churn, mode)], span.to);
      const steps = during(span);
      const lingering = [accounts[step.index - 2] ?? [], steps].flat().flatMap((each) => trueAtRest(each, mode));
      const possible = [...lingering, ...steps.flatMap((each) => [...each.atSomeTime, ...restartingPlugins(each)])];
      noteIn(churn, mode)('churn quiet', falseAlarms(findings, possible));
    }
  }

  for (const mode of WATCHED_MODES) {
    const replay = () => podres(['watch', '--from', join(dir, `record-${mode}`), '-o', 'jsonl'], Date.now());
    const alarms = watch === 'live' ? liveAlarms(dir, mode) : alarmsIn((await replay()).stdout);
    const between = (from: number, to: number) => alarms.filter(({ at }) => at >= from && at < to);
    const possibleFor = ({ at, severity }: Finding & { at: number }) => [
      ...during({ from: at - WATCH_LAG_MS, to: at }).flatMap(({ atSomeTime }) => atSomeTime),
      // Each restart begins the wait for a missing pod again, so such a warning can come much later.
      ...(mode === 'node' && severity === 'warning' ? during({ from: 0, to: at }) : []).flatMap((step) => [
        ...step.endings,
        ...endedNearStart(step, accounts),
      ]),
    ];
    for (const step of accounts) {
      const note = noteIn(stepDir(dir, step.index), mode);
      const [from, to] = [step.startedAt, endOf(step)];
      note(
        'watch quiet',
        between(from, to).flatMap((alarm) => falseAlarms([alarm], possibleFor(alarm))),
      );
      noteNamed(note, 'watch names', owedFor(step), between(from, to + WATCH_LAG_MS));
    }
  }
  return { accounts, trials };
}

/** What the live `watch` has printed so far. */
export function liveAlarms(dir: string, mode: Mode): (Finding & { at: number })[] {
  return alarmsIn(readFileSync(join(dir, `watch-${mode}.jsonl`), 'utf8'));
}

function alarmsIn(jsonLines: string): (Finding & { at: number })[] {
  return jsonLines
    .split('\n')
    .slice(0, -1)
    .map((line): Finding & { time: string } => JSON.parse(line))
    .filter(isAlarm)
    .map((finding) => ({ ...finding, at: Date.parse(finding.time) }));
}

/** What a `diff` or `watch` that spans the step has to name. */
export function owedFor({ changes, endings }: Account): Harm[] {
  const repeats: Harm[] = endings.filter(
    (ending, index) => ending.isReplacement && endings.slice(0, index).some((other) => isOfSameWorkload(other, ending)),
  );
  return changes.filter((harm) => !harm.isOptional && !repeats.includes(harm));
}

/** Without the pod list, nothing shows that a Failed pod has a controller. */
function trueAtRest({ harms, recurring, replaced }: Account, mode: Mode): Explained[] {
  return [...harms, ...recurring, ...(mode === 'all' ? [] : replaced)];
}

/** A watch does not call List while pods come and go, so it may see a pod's end only after a start that is near. */
function endedNearStart({ startedAt, before, passing, truth, happened }: Account, accounts: Account[]): Harm[] {
  const isNear = (other: Account) =>
    other.actions.some(startsKubelet) &&
    other.startedAt - truth.time < NEAR_START_MS &&
    startedAt - (other.passing.at(-1)?.time ?? other.startedAt) < NEAR_START_MS;
  const isOver = (pod: Pod | undefined) => !pod || hasEnded(pod);
  const ended = [before, ...passing, truth]
    .flatMap(({ pods }) => pods)
    .concat(happened.removed)
    .filter(
      (pod) =>
        isOver(podWith(uidOf(pod), truth)) && !before.pods.some((old) => uidOf(old) === uidOf(pod) && hasEnded(old)),
    );
  return accounts.some(isNear) ? ended.map((pod) => harmOf('stopped', [pod])) : [];
}

/** Without its status, a job that exits with 137 during a restart or just after it looks killed. */
function seemsKilled({ actions, before }: Account): Harm[] {
  const names = actions
    .flatMap((action) => (action.do === 'restart' ? [...(action.whileDown ?? []), action.justAfter] : []))
    .flatMap((action) => (action?.do === 'finish' && action.code === 137 ? action.name : []));
  return before.pods
    .filter(({ metadata }) => names.includes(workloadOf(metadata.name)))
    .map((pod) => harmOf('stopped', [pod]));
}

/** While the plugins restart under a running kubelet, one snapshot cannot know that they will be back. */
function restartingPlugins({ actions }: Account): Harm[] {
  if (!actions.some((action) => action.do === 'reregister' || action.do === 'replace-plugins')) return [];
  return Object.keys(HARDWARE).map((resource) => harmOf('plugin-down', [], resource));
}

function judgeCheck(step: Account, mode: Mode, { findings, verdict, status, caveats }: Report, note: Note): void {
  const possible = trueAtRest(step, mode);
  note('check quiet', falseAlarms(findings, possible));
  noteCauses(note, findings, possible);
  const alarmsAbout = (harm: Harm) =>
    falseAlarms(
      findings.filter((each) => isOfPod(each, harm)),
      [],
    );
  for (const harm of step.finishedAndRejected) note('finished', alarmsAbout(harm));
  for (const harm of step.allEndings.filter((each) => step.replaced.includes(each) || step.endings.includes(each))) {
    if (harm.kind === 'rejected' && !possible.some((other) => isOfSamePod(other, harm)))
      note('replaced', alarmsAbout(harm));
  }

  // One snapshot cannot show a move, or tell a driver that is gone from one that is late after a start.
  const mayBeLate = ({ causes }: Explained) =>
    causes.includes('driver-unregistered') && step.actions.some(startsKubelet);
  const present = step.harms.filter((harm) => !harm.isOptional && harm.kind !== 'moved' && !mayBeLate(harm));
  const isNew = (harm: Harm) => step.changes.some((change) => describeHarm(change) === describeHarm(harm));
  noteNamed(note, 'check names', present.filter(isNew), findings);

  const noteStatus = (measure: Measure, harms: Harm[]) =>
    harms.length > 0 && note(measure, status === 0 ? [harms.map(describeHarm).join(', ')] : []);
  noteStatus('broken status', present);
  noteStatus(
    'shared status',
    present.filter(({ kind, ids }) => ['lost', 'double', 'orphan'].includes(kind) && ids.length > 0),
  );
  const isExcused = findings.some((finding) => isAlarm(finding) && isTrue(finding, possible));
  if (step.harms.length > 0 || step.truth.unrest.length > 0 || isExcused) return;
  note('healthy status', status === 0 ? [] : [`status ${status}, ${verdict}`]);
  note('healthy ok', verdict === 'ok' ? [] : [`${verdict}: ${caveats.join(' ')}`]);
}

function judgeDiff(step: Account, mode: Mode, { findings }: Report, note: Note): void {
  const possible = [...step.harms, ...step.changes];
  // A container in a crash loop shares a device at each start, and is seldom running when the step comes to rest.
  const shared = step.atSomeTime.filter(
    ({ kind, pods }) => kind === 'double' && pods.some((pod) => pod.startsWith('looping')),
  );
  const excused = [...shared, ...(mode === 'all' ? [] : seemsKilled(step))];
  note('diff quiet', falseAlarms(findings, [...possible, ...excused]));
  noteCauses(note, findings, possible);
  noteNamed(note, 'diff names', owedFor(step), findings);

  const start = step.actions.find(startsKubelet);
  const killed = step.endings
    .filter(({ wasRunning, isOptional }) => wasRunning && !isOptional)
    .filter(({ uids }) => !step.truth.containers.some(({ uid }) => uids.includes(uid)));
  if (start) noteNamed(note, start.do === 'reboot' ? 'killed by reboot' : 'killed by restart', killed, findings);
}

/** A step that is one start, with no checkpoint damaged and nothing else done. */
function plainStartOf({ actions: [action, another] }: Account) {
  if (another || (action?.do !== 'restart' && action?.do !== 'reboot')) return undefined;
  const isPlain = action.do === 'reboot' || !(action.remove || action.corrupt || action.whileDown || action.justAfter);
  return isPlain ? action : undefined;
}

function judgePrediction(
  step: Account,
  event: { do: string; pluginDelayMs: number },
  report: Report,
  note: Note,
): void {
  const risks = report.findings.filter((finding) => finding.code === 'restart-risk' && isAlarm(finding));
  const harms = step.changes.filter(({ uids: [uid] }) => podWith(uid, step.before));
  for (const pod of new Set(harms.flatMap(({ pods, isOptional }) => (isOptional ? [] : pods)))) {
    const own = harms.filter(({ pods }) => pods.includes(pod));
    const isForeseen = risks.some((risk) => risk.pod === pod);
    note('foreseen', isForeseen ? [] : [`${event.do}: ${own.map(describeHarm).join(', ')}`]);
  }

  // After a reboot the plugins are always late, because their own pod has to start first.
  if (event.do === 'restart' && event.pluginDelayMs < LATE_PLUGIN_MS) return;
  for (const risk of new Map(risks.map((each) => [each.pod, each])).values()) {
    const isHarmed = harms.some((harm) => !harm.isOptional && isOfPod(risk, harm));
    note('precise', isHarmed ? [] : [`${event.do}: ${describeFinding(risk)}`]);
  }
}

function falseAlarms(findings: Finding[], harms: Harm[]): string[] {
  return findings.filter((each) => isAlarm(each) && !isTrue(each, harms)).map(describeFinding);
}

function noteNamed(note: Note, measure: Measure, owed: Harm[], findings: Finding[]): void {
  for (const harm of owed) note(measure, isNamed(harm, findings.filter(isAlarm)) ? [] : [describeHarm(harm)]);
}

function noteCauses(note: Note, findings: Finding[], harms: Explained[]): void {
  for (const finding of findings) {
    if (!isAlarm(finding) || !finding.cause || !isTrue(finding, harms)) continue;
    const right = [...new Set(harms.filter((harm) => isAbout(finding, harm)).flatMap(({ causes }) => causes))];
    const mistake = `${finding.cause}, not ${right.join(' or ') || 'none'}: ${describeFinding(finding)}`;
    note('cause', right.includes(finding.cause) ? [] : [mistake]);
  }
}

function describeFinding({ severity, code, message }: Finding): string {
  return `${severity} ${code}: ${message}`;
}
