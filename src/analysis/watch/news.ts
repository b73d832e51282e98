// What a watch has to say of incidents: each is told once, added to when it grows, and closed when it is over.

import { unique, without } from '../../model/collections.ts';
import { newFinding } from '../../model/finding.ts';
import { asClause } from '../../model/phrases.ts';
import type { IncidentNews } from '../../model/schema/incident.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Invoked } from '../incidents/commands.ts';
import { incidentsOfNode, type NodeIncident, shownIncidents } from '../incidents/index.ts';
import { type Standing, standingKey } from './standing.ts';

/** An incident as the reader last heard of it. */
interface Told {
  incident: NodeIncident;
  keys: string[];
}

export interface News {
  incidents: IncidentNews[];
  /** A note for each incident that is over. */
  resolved: Finding[];
}

function commandsOf({ steps }: NodeIncident): string[] {
  return steps.flatMap(({ command }) => command ?? []);
}

function resolvedNote({ incident: { node, cause, summary } }: Told): Finding {
  return newFinding({ code: 'resolved', node, cause, message: `This is over: ${asClause(summary)}.` });
}

/** `shown` are the step's findings that the user wants to see. */
export function newsTeller(invoked: Invoked): (standing: Standing, shown: Finding[]) => News {
  const toldOn = new Map<string | null, Told[]>();
  return ({ node, findings, facts }: Standing, shown: Finding[]): News => {
    const earlier = toldOn.get(node) ?? [];
    const byKey = new Map(earlier.flatMap((told) => told.keys.map((key) => [key, told] as const)));
    const incidents: IncidentNews[] = [];
    const [open, continued] = [new Set<Told>(), new Set<Told>()];
    for (const incident of incidentsOfNode(node, findings, facts, invoked)) {
      const keys = incident.findings.map(standingKey);
      const former = unique(keys.flatMap((key) => byKey.get(key) ?? []));
      for (const told of former) continued.add(told);
      const [now] = shownIncidents([incident], shown);
      const known = former.map((told) => told.incident);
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
        for (const told of former) open.add(Object.assign(told, { keys: unique([...told.keys, ...keys]) }));
      }
    }
    toldOn.set(node, [...open]);
    return { incidents, resolved: without(earlier, continued).map(resolvedNote) };
  };
}
