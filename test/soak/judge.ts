// Holds podres's warnings and faults against the harms of a saved history.
import { type Action, startsKubelet } from './actions.ts';
import { type Harm, harmsBetween, resourceOf, wasOver } from './harms.ts';
import { type Finding, MODES, type Mode, type Verdict, watchedFindings } from './podres.ts';
import { type History, readJson, type Step, stepDir } from './records.ts';

/** `watch` may hold a comparison for its --wait, and then confirms it. */
const WATCH_LAG_MS = 36_000;

export const COMMANDS = ['check', 'diff', 'watch'] as const;

export interface Mistake {
  type: 'false' | 'missed' | 'trouble';
  step: number;
  command: (typeof COMMANDS)[number];
  mode: Mode;
  what: string;
}

export interface Score {
  version: string;
  steps: number;
  restarts: number;
  harms: number;
  /** Steps that were judged although the node had not come to rest. */
  restless: number;
  mistakes: Mistake[];
}

/** What a step's alarms may be about, and what they must be about. */
interface Account {
  excused: Harm[];
  owed: Harm[];
}

export function accountOf(before: Step, { actions, truth, passing }: Step): Account {
  const told = actions.flatMap(toldToFinish);
  const changes = harmsBetween(before.truth, truth, told);
  const old = new Set(before.truth.harms.map(describeHarm));
  const isHarmless = ({ kind, pods: [pod = ''] }: Harm) =>
    // Old kubelets admit finished pods again at a restart, and may refuse them. A reboot ends a job by right.
    (kind === 'refused' && wasOver(pod, before.truth, truth, told)) ||
    (kind === 'stopped' && actions.some((action) => action.do === 'reboot'));
  const owed = [...truth.harms, ...changes].filter((harm) => !old.has(describeHarm(harm)) && !isHarmless(harm));
  return {
    excused: [...before.truth.harms, ...passing, ...truth.harms, ...changes],
    owed: [...new Map(owed.map((harm) => [describeHarm(harm), harm])).values()],
  };
}

export function isNamed(harm: Harm, findings: Finding[]): boolean {
  return findings.filter(isAlarm).some((finding) => {
    const ids = [...finding.ids, ...finding.previousIds];
    if (harm.kind === 'double') return finding.code === 'double-allocation' && harm.ids.every((id) => ids.includes(id));
    if (harm.kind === 'unhealthy') return /allocatable/.test(finding.code) && harm.ids.every((id) => ids.includes(id));
    return podsOf(finding).some((pod) => harm.pods.includes(pod)) && isSameResource(finding, harm);
  });
}

export function judge(dir: string): Score {
  const { version, steps: actions } = readJson<History>(dir, 'history.json');
  const read = (index: number) => readJson<Step>(stepDir(dir, index), 'step.json');
  const steps = actions.map((_, previous) => {
    const step = read(previous + 1);
    return { ...step, ...accountOf(read(previous), step), index: previous + 1 };
  });
  const endOf = (index: number) => steps[index]?.startedAt ?? Number.POSITIVE_INFINITY;
  const mistakes: Mistake[] = [];

  for (const { index, truth, owed, excused } of steps) {
    for (const { command, mode, findings, trouble } of readJson<Verdict[]>(stepDir(dir, index), 'verdicts.json')) {
      const where = { step: index, command, mode };
      const account =
        command === 'diff'
          ? { owed, excused }
          : { owed: owed.filter(({ kind }) => kind !== 'moved' && kind !== 'stopped'), excused: truth.harms };
      if (trouble) mistakes.push({ ...where, type: 'trouble', what: trouble });
      else mistakes.push(...compare(where, account, truth.unhealthy, findings, findings));
    }
  }

  for (const mode of MODES) {
    const findings = watchedFindings(dir, mode);
    const between = (from: number, to: number) =>
      findings.filter(({ time = '' }) => Date.parse(time) >= from && Date.parse(time) < to);
    for (const { index, startedAt, owed } of steps) {
      const recent = steps.filter((step) => step.index <= index && endOf(step.index) > startedAt - WATCH_LAG_MS);
      const account = { owed, excused: recent.flatMap(({ excused }) => excused) };
      const unhealthy = recent.flatMap(({ truth }) => truth.unhealthy);
      const said = between(index === 1 ? 0 : startedAt, endOf(index));
      const heard = between(startedAt, endOf(index) + WATCH_LAG_MS);
      mistakes.push(...compare({ step: index, command: 'watch', mode }, account, unhealthy, said, heard));
    }
  }

  return {
    version,
    steps: steps.length,
    restarts: actions.flat().filter(startsKubelet).length,
    harms: steps.flatMap(({ owed }) => owed).length,
    restless: steps.filter(({ truth }) => truth.unrest.length > 0).length,
    mistakes,
  };
}

/** Some harms cannot be seen without the runtime, and some not without the pod list. */
export function isFailure({ type, mode }: Mistake): boolean {
  return type !== 'missed' || mode === 'both';
}

export function describeHarm({ kind, pods, resource, ids }: Harm): string {
  return [kind, pods.join('+'), resource, ids.join()].filter(Boolean).join(' ');
}

function compare(
  where: Omit<Mistake, 'type' | 'what'>,
  { owed, excused }: Account,
  unhealthy: string[],
  said: Finding[],
  heard: Finding[],
): Mistake[] {
  const untrue = said.filter((finding) => isAlarm(finding) && !isTrue(finding, excused, unhealthy));
  const missed = owed.filter((harm) => !isNamed(harm, heard));
  return [
    ...untrue.map(
      ({ severity, code, message }): Mistake => ({ ...where, type: 'false', what: `${severity} ${code}: ${message}` }),
    ),
    ...missed.map((harm): Mistake => ({ ...where, type: 'missed', what: describeHarm(harm) })),
  ];
}

/** An alarm is true if it names a harmed pod with the harmed resource. A conflict must have the right pods and IDs. */
function isTrue(finding: Finding, harms: Harm[], unhealthy: string[]): boolean {
  if (finding.code === 'allocatable-changed') return unhealthy.some((id) => resourceOf(id) === finding.resource);
  if (finding.code !== 'double-allocation') {
    return harms.some((harm) => harm.pods.includes(finding.pod ?? '') && isSameResource(finding, harm));
  }
  const shared = harms.filter(
    ({ kind, pods }) => kind === 'double' && podsOf(finding).every((pod) => pods.includes(pod)),
  );
  return shared.length > 0 && finding.ids.every((id) => shared.some(({ ids }) => ids.includes(id)));
}

function isSameResource(finding: Finding, harm: Harm): boolean {
  return finding.resource === null || harm.resource === null || finding.resource === harm.resource;
}

function isAlarm({ severity }: Finding): boolean {
  return severity !== 'note';
}

function podsOf({ pod, otherHolders }: Finding): string[] {
  return [pod, ...otherHolders.map((holder) => holder.pod)].filter((name) => name !== null);
}

function toldToFinish(action: Action): string[] {
  if (action.do === 'restart') return action.whileDown?.flatMap(toldToFinish) ?? [];
  return action.do === 'finish' ? [action.name] : [];
}
