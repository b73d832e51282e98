// Saved API objects as a source.
import { EVIDENCE_TITLES } from '../../model/evidence.ts';
import { allOf } from '../../model/phrases.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import type { Dump } from '../file/dump.ts';
import { askForObjects } from '../file/foreign.ts';
import { evidenceValuesOf } from '../file/to-snapshot.ts';
import type { ReadOptions } from '../request.ts';
import { type Source, savedNode } from '../source.ts';
import { asksForUnscheduled, clusterObjects } from './nodes.ts';

export function objectsSource(dumps: Dump[], gaps: Gap[], readOptions: ReadOptions): Source {
  const evidenceValues = evidenceValuesOf(dumps);
  const objects = clusterObjects(evidenceValues, gaps, null);
  if (readOptions.needs.pod && !objects.all.pods)
    throw new Trouble('the source has no pod list, so it cannot show a pod', askForObjects(false));
  const extent = objects.names.length > 1 ? 'fleet' : 'node';
  const nodes = [
    ...objects.names.map((name) => savedNode(extent === 'fleet' ? name : null, () => objects.snapshotOf(name))),
    ...(asksForUnscheduled(objects, readOptions.needs) ? [savedNode(null, () => objects.snapshotOf(null))] : []),
  ];
  if (nodes.length > 0) return { sourceKind: 'file', extent, nodes };
  const read = allOf(evidenceValues.map(({ name }) => EVIDENCE_TITLES[name]));
  const cause =
    objects.podsOn(null).length > 0 ? 'none of its pods is on a node yet' : `there is no node in ${read || 'it'}`;
  const left = gaps.map(({ message }) => message);
  throw new Trouble(cause, [...left, askForObjects(false)].join('\n'));
}
