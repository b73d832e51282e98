// Tracks the incidents of a watch. Each is reported once, updated when it grows, and closed when it is over.
import { checkNode } from '../../analysis/checks/run.ts';
import type { Invoked } from '../../analysis/incidents/commands.ts';
import { factsOf, type RepairFacts } from '../../analysis/incidents/facts.ts';
import { incidentsOfNode, type NodeIncident, shownIncidents } from '../../analysis/incidents/incidents.ts';
import type { Coverage } from '../../analysis/report/analysis.ts';
import { overTest } from '../../analysis/resolved.ts';
import { newFinding } from '../../analysis/words.ts';
import type { Source } from '../../collect/source.ts';
import type { Row } from '../../model/change.ts';
import { indexBy, keyOf, unique, without } from '../../model/collections.ts';
import { findingKey, isAlarm, transientMs } from '../../model/finding.ts';
import { asClause } from '../../model/phrases.ts';
import type { IncidentNews } from '../../model/schema/incident.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeFailure, Snapshot } from '../../model/schema/snapshot.ts';
import { isStarting } from '../../model/snapshot.ts';
import { viewOf } from '../../view/node-view.ts';
import { isSettled, type Step } from './state.ts';

export interface Standing {
  node: string | null;
  /** The open warnings and faults, including those from before the watch, since a repair has to cover them. */
  findings: Finding[];
  facts: RepairFacts | undefined;
}

function standingKey(finding: Finding): string {
  return keyOf(findingKey(finding), finding.pod === null ? finding.uid : null);
}

/** Call the result for each step of one node. It returns null if the step cannot affect an incident. */
export function standingTracker(): (step: Step) => Standing | null {
  let open: Finding[] = [];
  let judged = '';
  return ({ state, findings }: Step): Standing | null => {
    const fresh = findings.filter(isAlarm);
    const mayHaveEnded = open.length > 0 && isSettled(state) && state.fingerprint !== judged;
    if (fresh.length === 0 && !mayHaveEnded) return null;
    const { baseline } = state;
    const view = viewOf(baseline);
    const now = checkNode(view);
    if (mayHaveEnded) open = without(open, open.filter(overTest(open, now, view)));
    if (isSettled(state)) judged = state.fingerprint;
    const present = open.length + fresh.length > 0 ? now.findings.filter(isAlarm) : [];
    const lasting = present.filter((finding) => transientMs(finding) === 0);
    open = [...indexBy([...lasting, ...open, ...fresh], standingKey).values()];
    const all = [...new Set([...open, ...fresh])];
    // A loss that the watch saw happen came from a restart only if the kubelet is young.
    const mayHaveRestarted = isStarting(view, 'checkpoint') || !fresh.some(({ code }) => code === 'allocation-lost');
    return { node: baseline.node, findings: all, facts: factsOf(view, all, mayHaveRestarted) };
  };
}

/** An incident as it was last reported. */
interface Reported {
  incident: NodeIncident;
  keys: string[];
}

interface News {
  incidents: IncidentNews[];
  /** A note for each incident that is over. */
  resolved: Finding[];
}

function commandsOf({ steps }: NodeIncident): string[] {
  return steps.flatMap(({ command }) => command ?? []);
}

function resolvedNote({ incident: { node, cause, summary } }: Reported): Finding {
  return newFinding('resolved', { node, cause, value: asClause(summary) });
}

/** `shown` are the step's findings that the user wants to see. */
export function incidentReporter(invoked: Invoked): (standing: Standing, shown: Finding[]) => News {
  const reportedOn = new Map<string | null, Reported[]>();
  return ({ node, findings, facts }: Standing, shown: Finding[]): News => {
    const earlier = reportedOn.get(node) ?? [];
    const byKey = new Map(earlier.flatMap((reported) => reported.keys.map((key) => [key, reported] as const)));
    const incidents: IncidentNews[] = [];
    const [open, continued] = [new Set<Reported>(), new Set<Reported>()];
    for (const incident of incidentsOfNode(node, findings, facts, invoked)) {
      const keys = incident.findings.map(standingKey);
      const former = unique(keys.flatMap((key) => byKey.get(key) ?? []));
      for (const reported of former) continued.add(reported);
      const [now] = shownIncidents([incident], shown);
      const known = former.map((reported) => reported.incident);
      const isNew = (partsOf: (each: NodeIncident) => string[]): boolean =>
        without(partsOf(incident), known.flatMap(partsOf)).length > 0;
      const hasNewSteps = isNew(commandsOf);
      if (now && (hasNewSteps || isNew(({ pods, summary }) => [summary, ...pods]))) {
        const details = without(
          now.details,
          known.flatMap((each) => each.details),
        );
        incidents.push({ ...now, details, steps: hasNewSteps ? now.steps : [], hasGrown: former.length > 0 });
        open.add({ incident, keys });
      } else if (former[0]) {
        for (const reported of former) open.add(Object.assign(reported, { keys: unique([...reported.keys, ...keys]) }));
      }
    }
    reportedOn.set(node, [...open]);
    return { incidents, resolved: without(earlier, continued).map(resolvedNote) };
  };
}

export interface WatchStart {
  source: Pick<Source, 'extent' | 'gaps'>;
  snapshots: Snapshot[];
  /** What could be read on each node. */
  coverages: Coverage[];
  failures: NodeFailure[];
}

export interface Listener {
  start(first: WatchStart): void;
  /** Called with each snapshot that the watch accepts. */
  see(snapshot: Snapshot): void;
  /** `standing` is null where no incident can have begun, grown or ended. */
  report(findings: Finding[], time: number, standing: Standing | null, rows?: Row[]): void;
}
