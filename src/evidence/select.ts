import { indexBy } from '../model/collections.ts';
import { type EvidenceName, evidenceOf, namesOf, replaceEvidence } from '../model/evidence.ts';
import { isActive, selectorOf } from '../model/filter.ts';
import type { Evidence, Filter, Snapshot } from '../model/schema/snapshot.ts';
import { EVIDENCE } from './table.ts';

/** The filter is recorded, so that a later diff does not take what it hid for lost. */
export function filterSnapshot(snapshot: Snapshot, filter: Filter, selects = selectorOf(filter)): Snapshot {
  if (!isActive(filter)) return snapshot;
  // Also without a listing, when the pods are the checkpoints' entries.
  const evidence = { ...evidenceOf(snapshot), list: snapshot.pods };
  const selected = <Name extends EvidenceName>(name: Name): [Name, Evidence[Name]] => [
    name,
    EVIDENCE[name].select(evidence[name] as Evidence[Name], selects),
  ];
  return {
    ...replaceEvidence(snapshot, Object.fromEntries(namesOf(evidence).map(selected))),
    reports: snapshot.reports.filter((topic) => topic !== 'pods' || selects.takesIdle),
    filters: [...indexBy([...snapshot.filters, filter], (each) => JSON.stringify(each)).values()],
  };
}
