// `snapshot --redact`: a snapshot that gives the same findings, and does not show whose node it is.
import { isTree, type Tree } from '../../formats/tree.ts';
import { compareText, sum } from '../../model/collections.ts';
import { describeFilter, selectorOf } from '../../model/filter.ts';
import { recordedPods } from '../../model/pod.ts';
import { refusalOf } from '../../model/refusal.ts';
import { type Filter, type NodeFailure, type Snapshot, snapshotSchema } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { isLender } from '../../model/vendors.ts';
import { normaliseSnapshot } from '../snapshot-file.ts';
import { SNAPSHOT_FIELDS, type TextKind } from './fields.ts';
import { deviceStandIn, messageStandIns, type Replace, standIns } from './stand-ins.ts';

const SHORTEST_KEY = 16;
const BUILT_IN_CONTROLLER = /^(?:Node|Job|CronJob|Deployment|(?:Replica|Daemon|Stateful)Set|ReplicationController)$/;
const CLOSED_TYPES = ['picklist', 'literal'];

export interface Redaction {
  node: Replace;
  snapshot(snapshot: Snapshot): Snapshot;
  failure(failure: NodeFailure): NodeFailure;
}

/** The parts of a valibot schema that lead to its fields. */
interface Schema {
  type: string;
  wrapped?: Schema;
  item?: Schema;
  value?: Schema;
  entries?: Record<string, Schema>;
  options?: readonly unknown[];
  key?: unknown;
  literal?: unknown;
}

type Change = (kind: TextKind, text: string) => string;

/** The old order would show something of the old names. */
function sortedAgain(changed: unknown[], items: unknown[], fields: unknown): unknown[] {
  if (items.every((item, at) => typeof item === 'string' && String(items[at - 1] ?? '') <= item)) return changed.sort();
  const { sortedBy: keys = [] } = (fields ?? {}) as { sortedBy?: string[] };
  return (changed as Record<string, string | null>[]).sort((a, b) =>
    keys.reduce((order, key) => order || compareText(a[key] ?? null, b[key] ?? null), 0),
  );
}

/** Changes every text of a document. A text that `fields` lacks counts as a name, and a key that the schema lacks is dropped. */
export function mapTexts(value: unknown, schema: Schema, fields: unknown, change: Change): unknown {
  if (schema.wrapped) return mapTexts(value, schema.wrapped, fields, change);
  const kind = typeof fields === 'string' ? (fields as TextKind) : 'name';
  if (typeof value === 'string') return CLOSED_TYPES.includes(schema.type) ? value : change(kind, value);
  if (Array.isArray(value)) {
    const changed = value.map((item) => mapTexts(item, schema.item ?? schema, fields, change));
    return schema.item && CLOSED_TYPES.includes(schema.item.type) ? changed : sortedAgain(changed, value, fields);
  }
  if (!isTree(value)) return value;
  const tag = String(schema.key);
  const variant = (schema.options as Schema[] | undefined)?.find(
    ({ entries }) => entries?.[tag]?.literal === value[tag],
  );
  const mapped: Tree = {};
  for (const [key, each] of Object.entries(value)) {
    const entry = (variant ?? schema).entries?.[key];
    if (schema.value) mapped[change(kind, key)] = mapTexts(each, schema.value, undefined, change);
    else if (entry) mapped[key] = mapTexts(each, entry, (fields as Tree | undefined)?.[key], change);
  }
  return mapped;
}

function mapSnapshot(snapshot: Snapshot, change: Change): Snapshot {
  return mapTexts(snapshot, snapshotSchema as Schema, SNAPSHOT_FIELDS, change) as Snapshot;
}

function replacementsFor(snapshot: Snapshot, name: Replace): Record<TextKind, Replace> {
  const names = new Set<string>();
  const resources = new Set(
    snapshot.podList?.flatMap(({ reason, rejection }) => refusalOf(reason ?? '', rejection ?? '').resource ?? []),
  );
  mapSnapshot(snapshot, (kind, text) => {
    if (kind === 'resource') resources.add(text);
    if (kind === 'name' || kind === 'namespace' || kind === 'node') names.add(text);
    return text;
  });
  const device: Replace = (text) => deviceStandIn(text, name);
  return {
    kept: String,
    resource: String,
    name,
    node: name,
    // Such a namespace has the same name in every cluster, and its pods are judged by that name.
    namespace: (text: string) => (isLender(text) ? text : name(text)),
    controller: (text: string) => (BUILT_IN_CONTROLLER.test(text) ? text : name(text)),
    id: device,
    device,
    pooled: (text: string) => text.replace(/^(.*\/)?(.*)$/s, (_, pool = '', id) => name(pool) + device(id)),
    'resource-or-claim': (text: string) => text.replace(/(?<=^claim:).*/s, name),
    message: messageStandIns(name, names, resources),
  };
}

function countSelected(snapshot: Snapshot, filter: Filter): number {
  const selects = selectorOf(filter);
  const pods = recordedPods(snapshot).filter(({ namespace, name }) => selects.pod(namespace, name));
  return sum(pods.map(({ containers }) => 1 + containers.filter(({ name }) => selects.container(name)).length));
}

function redactSnapshot(snapshot: Snapshot, name: Replace): Snapshot {
  const replacements = replacementsFor(snapshot, name);
  const redacted = mapSnapshot(snapshot, (kind, text) => replacements[kind](text));
  // `diff` applies one side's filter to the other. A filter that no longer matched would hide every change.
  const broken = snapshot.filters.find(
    (filter, index) => countSelected(snapshot, filter) > countSelected(redacted, redacted.filters[index] ?? filter),
  );
  if (!broken) return normaliseSnapshot(redacted);
  throw new Trouble(
    `it was saved with ${describeFilter(broken)}, which has a part of a word and so would not match the stand-ins`,
    'Redact a snapshot of the whole node, or one whose filter has whole words, such as train-*.',
  );
}

/** Anyone can try keys against a well-known name such as kube-system, and the right key gives every name back. */
export function redactionWith(key: string): Redaction {
  if (key.length < SHORTEST_KEY || new Set(key).size < 5) {
    throw new Trouble(
      `PODRES_REDACT_KEY is easy to guess. It needs ${SHORTEST_KEY} or more random characters`,
      'Make a key, and keep it secret:\n  export PODRES_REDACT_KEY=$(openssl rand -hex 16)',
    );
  }
  const name = standIns(key);
  return {
    node: name,
    // Each snapshot gets a cache of its own, so that memory does not grow with the nodes.
    snapshot: (snapshot: Snapshot) => redactSnapshot(snapshot, standIns(key)),
    failure: ({ node, error }: NodeFailure) => ({
      node: name(node),
      error: messageStandIns(name, new Set([node]), new Set())(error),
    }),
  };
}
