// Holds what podres says of a saved history against what happened in it.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Finding } from '../../src/model/schema/report.ts';
import { type Account, accountsOf } from './account.ts';
import { startsKubelet } from './actions.ts';
import { describeHarm, type Harm, podNamed, wasRefused } from './harms.ts';
import { isAlarm, isNamed, isTrue, trueCauses } from './match.ts';
import { MODES, type Mode, readJson, type Span, stepDir } from './records.ts';
import { addAllEvidence, replayedWatch, reportOf, snapshotOf, type WatchedFinding } from './saved.ts';
import type { View } from './truth.ts';

/** `watch` may hold a comparison for its --wait, and then confirms it. */
const WATCH_LAG_MS = 36_000;

export const MEASURES = {
  'check quiet': 'check at rest: no false alarm',
  'churn quiet': 'check during churn: no false alarm',
  'diff quiet': 'diff: no false alarm',
  'watch quiet': 'watch: no false alarm',
  'check names': 'check: harms named',
  'diff names': 'diff: harms named',
  'watch names': 'watch: harms named',
  cause: 'causes given that are right',
  killed: 'diff: running pods that a start killed, named',
  foreseen: '--before: harmed pods foreseen',
  finished: 'finished jobs that a start refused: no alarm',
  'broken not ok': 'broken nodes not called ok',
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

type Note = (measure: Measure, mistakes: string[]) => void;

/** `check` and `diff` always run anew. `watch` is judged by what it printed live, or by a replay of its record. */
export async function judge(dir: string, watch: 'live' | 'replayed'): Promise<Score> {
  const accounts = accountsOf(dir);
  const trials: Trial[] = [];
  const noteIn =
    (where: string, mode: Mode): Note =>
    (measure, mistakes) =>
      trials.push({ measure, mode, where, mistakes });
  const endOf = ({ index }: Account) => accounts[index]?.startedAt ?? Number.POSITIVE_INFINITY;
  const excusedDuring = ({ from, to }: Span) =>
    accounts.filter((step) => step.startedAt <= to && endOf(step) >= from).flatMap(({ excused }) => excused);

  await addAllEvidence(stepDir(dir, 0), accounts[0]?.startedAt ?? Date.now());
  for (const step of accounts) {
    const [before, after] = [stepDir(dir, step.index - 1), stepDir(dir, step.index)];
    await addAllEvidence(after, step.startedAt);
    for (const mode of MODES) {
      const files = [snapshotOf(before, mode), snapshotOf(after, mode)] as const;
      await judgeCheck(step, files[1], noteIn(after, mode));
      await judgeDiff(step, files, noteIn(after, mode));
      await judgePrediction(step, files[0], noteIn(before, mode));
    }

    const churn = join(after, 'churn');
    if (!existsSync(join(churn, 'span.json'))) continue;
    const span = readJson<Span>(churn, 'span.json');
    await addAllEvidence(churn, span.to);
    const refusedAgain = [step.before, step.truth].flatMap((view) => finishedAndRefused(view, []));
    for (const mode of MODES) {
      const { findings } = await reportOf(['check', snapshotOf(churn, mode)], span.to);
      noteIn(churn, mode)('churn quiet', falseAlarms(findings, excusedDuring(span), refusedAgain));
    }
  }

  for (const mode of MODES) {
    const text =
      watch === 'live' ? readFileSync(join(dir, `watch-${mode}.jsonl`), 'utf8') : await replayedWatch(dir, mode);
    const findings = text
      .split('\n')
      .slice(0, -1)
      .map((line): WatchedFinding => JSON.parse(line))
      .filter(isAlarm);
    const between = (from: number, to: number) =>
      findings.filter(({ time }) => Date.parse(time) >= from && Date.parse(time) < to);
    for (const step of accounts) {
      const note = noteIn(stepDir(dir, step.index), mode);
      const [from, to] = [step.startedAt, endOf(step)];
      note('watch quiet', falseAlarms(between(from, to), excusedDuring({ from: from - WATCH_LAG_MS, to: from })));
      // Only the log shows at once that a claim is not released, and `watch` has none here.
      const owed = step.owed.filter((harm) => harm.kind !== 'unreleased' && !step.brief.includes(harm));
      noteNamed(note, 'watch names', owed, between(from, to + WATCH_LAG_MS));
    }
  }
  return { accounts, trials };
}

async function judgeCheck(step: Account, file: string, note: Note): Promise<void> {
  const { findings, verdict, gaps } = await reportOf(['check', file], step.startedAt);
  const refusedAgain = finishedAndRefused(step.truth, step.harms);
  note('check quiet', falseAlarms(findings, step.harms, refusedAgain));
  for (const pod of refusedAgain)
    note('finished', findings.filter((each) => isAlarm(each) && each.pod === pod).map(describeFinding));
  noteCauses(note, findings, step);

  // One look cannot show a move, nor tell a job that was stopped from one that failed.
  const shows = ({ kind, pods: [name] }: Harm) => {
    const pod = podNamed(name, step.truth);
    return kind !== 'moved' && !(kind === 'ended' && pod?.spec.restartPolicy === 'Never' && !wasRefused(pod));
  };
  noteNamed(note, 'check names', step.owed.filter(shows), findings);
  const present = step.harms.filter((harm) => !harm.isOptional && shows(harm));
  if (present.length > 0) note('broken not ok', verdict === 'ok' ? present.map(describeHarm) : []);
  if (step.harms.length === 0 && step.truth.unrest.length === 0) {
    note('healthy ok', verdict === 'ok' ? [] : [`${verdict}: ${gaps.map(({ message }) => message).join(' ')}`]);
  }
}

async function judgeDiff(step: Account, files: readonly string[], note: Note): Promise<void> {
  const { findings } = await reportOf(['diff', ...files], step.startedAt);
  note('diff quiet', falseAlarms(findings, step.excused));
  noteCauses(note, findings, step);
  noteNamed(note, 'diff names', step.owed, findings);
  if (!step.actions.some(startsKubelet)) return;
  const ran = ({ pods }: Harm) => step.before.containers.some(({ pod }) => pods.includes(pod));
  noteNamed(
    note,
    'killed',
    step.owed.filter((harm) => harm.kind === 'ended' && ran(harm)),
    findings,
  );
}

/** Only where the step is one start, with no checkpoint damaged and nothing done meanwhile. */
async function judgePrediction({ actions, owed, startedAt }: Account, file: string, note: Note): Promise<void> {
  const [action, another] = actions;
  if (!action || another || !startsKubelet(action)) return;
  if (action.do === 'restart' && (action.remove || action.corrupt || action.whileDown)) return;
  const { findings } = await reportOf(['check', file, '--before', action.do], startedAt);
  for (const pod of new Set(owed.flatMap(({ pods }) => pods))) {
    const isForeseen = findings.some((finding) => finding.code === 'restart-risk' && finding.pod === pod);
    const harms = owed.filter(({ pods }) => pods.includes(pod)).map(describeHarm);
    note('foreseen', isForeseen ? [] : [`${action.do}: ${harms.join(', ')}`]);
  }
}

/**
 * Older kubelets refuse a finished job again at a start, and then remove its containers. Nothing is left to tell it from
 * a job that was killed, so a finding that says so and is only probable is counted in a row of its own.
 */
function finishedAndRefused({ pods }: View, harms: Harm[]): string[] {
  const names = pods.filter(wasRefused).map(({ metadata }) => metadata.name);
  return names.filter((name) => !harms.some((harm) => harm.pods.includes(name)));
}

function falseAlarms(findings: Finding[], harms: Harm[], refusedAgain: string[] = []): string[] {
  const isDoubt = ({ code, certainty, pod }: Finding) =>
    code === 'admission-failed' && certainty === 'probable' && refusedAgain.includes(pod ?? '');
  return findings.filter((each) => isAlarm(each) && !isTrue(each, harms) && !isDoubt(each)).map(describeFinding);
}

function noteNamed(note: Note, measure: Measure, owed: Harm[], findings: Finding[]): void {
  for (const harm of owed) note(measure, isNamed(harm, findings.filter(isAlarm)) ? [] : [describeHarm(harm)]);
}

function noteCauses(note: Note, findings: Finding[], { excused }: Account): void {
  for (const finding of findings) {
    if (!isAlarm(finding) || !finding.cause || !isTrue(finding, excused)) continue;
    const right = trueCauses(finding, excused);
    note(
      'cause',
      right.includes(finding.cause)
        ? []
        : [`${finding.cause}, not ${right.join(' or ') || 'none'}: ${describeFinding(finding)}`],
    );
  }
}

function describeFinding({ severity, code, message }: Finding): string {
  return `${severity} ${code}: ${message}`;
}
