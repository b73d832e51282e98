// `snapshot --redact`: a snapshot that gives the same findings, and does not tell whose node it is.
import { describeFilter, selectorOf } from '../../model/filter.ts';
import { normaliseAllocatable, normalisePods } from '../../model/normalise.ts';
import { recordedPods } from '../../model/pod.ts';
import { refusalOf } from '../../model/refusal.ts';
import { type Filter, type NodeFailure, type Snapshot, snapshotSchema } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { isLender } from '../../model/vendors.ts';
import { deviceStandIns } from './devices.ts';
import { SNAPSHOT_FIELDS, type TextKind } from './fields.ts';
import { messageStandIns } from './messages.ts';
import { type Replace, standIns } from './stand-in.ts';
import { type Change, mapTexts, type Schema } from './walk.ts';

export interface Redaction {
  node: Replace;
  snapshot(snapshot: Snapshot): Snapshot;
  failure(failure: NodeFailure): NodeFailure;
}

function mapSnapshot(snapshot: Snapshot, change: Change): Snapshot {
  return mapTexts(snapshot, snapshotSchema as Schema, SNAPSHOT_FIELDS, change) as Snapshot;
}

function textsIn(snapshot: Snapshot): (...kinds: TextKind[]) => Set<string> {
  const found = new Map<TextKind, Set<string>>();
  mapSnapshot(snapshot, (kind, text) => {
    found.set(kind, (found.get(kind) ?? new Set<string>()).add(text));
    return text;
  });
  return (...kinds: TextKind[]): Set<string> => new Set(kinds.flatMap((kind) => [...(found.get(kind) ?? [])]));
}

function replacementsFor(snapshot: Snapshot, name: Replace): Record<TextKind, Replace> {
  const textsOf = textsIn(snapshot);
  const refused = (snapshot.podList ?? []).flatMap(
    ({ reason, rejection }) => refusalOf(reason ?? '', rejection ?? '').resource ?? [],
  );
  const resources = new Set([...textsOf('resource'), ...refused]);
  const { device, pooled } = deviceStandIns(name, textsOf('node'), textsOf('id'));
  return {
    kept: String,
    resource: String,
    name,
    // Such a namespace has the same name in every cluster, and its pods are judged by that name.
    namespace: (text: string) => (isLender(text) ? text : name(text)),
    node: name,
    id: device,
    device,
    pooled,
    'resource-or-claim': (text: string) => text.replace(/(?<=^claim:).*/s, name),
    message: messageStandIns(name, textsOf('name', 'namespace', 'node'), resources),
  };
}

function countSelected(snapshot: Snapshot, filter: Filter): number {
  const selects = selectorOf(filter);
  const pods = recordedPods(snapshot).filter(({ namespace, name }) => selects.pod(namespace, name));
  return (
    pods.length + pods.flatMap(({ containers }) => containers.filter(({ name }) => selects.container(name))).length
  );
}

/** `diff` applies one side's filter to the other. One that no longer matched would hide every change. */
function refuseBrokenFilter(snapshot: Snapshot, redacted: Snapshot): void {
  const broken = snapshot.filters.find(
    (filter, index) => countSelected(snapshot, filter) > countSelected(redacted, redacted.filters[index] ?? filter),
  );
  if (!broken) return;
  throw new Trouble(
    `it was saved with ${describeFilter(broken)}, which has a part of a word and so would not match the stand-ins`,
    'Redact a snapshot of the whole node, or one whose filter has whole words, such as train-*.',
  );
}

function redactSnapshot(snapshot: Snapshot, name: Replace): Snapshot {
  const replacements = replacementsFor(snapshot, name);
  const redacted = mapSnapshot(snapshot, (kind, text) => replacements[kind](text));
  refuseBrokenFilter(snapshot, redacted);
  return {
    ...redacted,
    pods: normalisePods(redacted.pods),
    allocatable: redacted.allocatable && normaliseAllocatable(redacted.allocatable),
    checkpoints: redacted.checkpoints.map((checkpoint) => ({ ...checkpoint, pods: normalisePods(checkpoint.pods) })),
  };
}

export function redactionWith(key: string): Redaction {
  return {
    node: standIns(key),
    snapshot: (snapshot: Snapshot) => redactSnapshot(snapshot, standIns(key)),
    failure({ node, error }: NodeFailure): NodeFailure {
      const name = standIns(key);
      return { node: name(node), error: messageStandIns(name, new Set([node]), new Set())(error) };
    },
  };
}
