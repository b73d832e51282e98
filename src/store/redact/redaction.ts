// `snapshot --redact`: a snapshot that gives the same findings, and does not show whose node it is.
// Text is replaced word by word, so a name that begins or ends with another still does.
import { createHmac } from 'node:crypto';
import { isTree, type Tree } from '../../formats/tree.ts';
import { compareText, oncePer, sum, without } from '../../model/collections.ts';
import { describeFilter, selectorOf } from '../../model/filter.ts';
import { recordedPods } from '../../model/pod.ts';
import { refusalOf } from '../../model/refusal.ts';
import { type Filter, type NodeFailure, type Snapshot, snapshotSchema } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { isLender, isPciAddress } from '../../model/vendors.ts';
import { normaliseSnapshot } from '../snapshot-file.ts';
import { SNAPSHOT_FIELDS, type TextKind } from './fields.ts';

type Replace = (text: string) => string;

/** An IPv4 address is one word, also with dashes as in ip-10-0-1-5. One HMAC has enough bytes for 64 characters. */
const WORD = /(?<![a-z0-9])\d{1,3}(?:[.-]\d{1,3}){3}(?![a-z0-9]|[.-]\d)|[a-z0-9]{1,64}|[^\0-\x7f]+/gi;

/** A word's stand-in is from the first of these alphabets that can spell the word. */
const ALPHABETS = [
  { pattern: /^\d+$/, letters: '0123456789' },
  { pattern: /^[0-9a-f]{2,}$/, letters: '0123456789abcdef' },
  { pattern: /^[a-z]+$/, letters: 'abcdefghijklmnopqrstuvwxyz' },
  { pattern: /^[a-z0-9]+$/, letters: 'abcdefghijklmnopqrstuvwxyz0123456789' },
];
const ROUNDS = 8;

function alphabetOf(word: string): string | undefined {
  return ALPHABETS.find(({ pattern }) => pattern.test(word))?.letters;
}

/** A Feistel network. A hash that is cut to the length of `07` would give two nodes one name. */
function permuted(word: string, alphabet: string, key: string): string {
  let places = [...word].map((character) => alphabet.indexOf(character));
  for (let round = 0; round < ROUNDS; round++) {
    const moves = (index: number): boolean => index % 2 === round % 2;
    const others = places.map((place, index) => (moves(index) ? '' : place));
    const shifts = createHmac('sha256', key).update(`${round} ${alphabet} ${others}`).digest();
    places = places.map((place, at) => (moves(at) ? place + shifts.readUInt8(at >> 1) : place) % alphabet.length);
  }
  return places.map((place) => alphabet[place]).join('');
}

function wordStandIn(word: string, key: string): string {
  // A lone digit shows nothing, and `xkqpa-0` and `xkqpa-1` still read as replicas.
  if (/^\d$/.test(word)) return word;
  if (/[.-]/.test(word)) {
    const digits = [...wordStandIn(word.replaceAll(/\D/g, ''), key)];
    return word.replaceAll(/\d/g, () => digits.shift() ?? '');
  }
  const lower = word.toLowerCase();
  const alphabet = alphabetOf(lower);
  if (!alphabet) return createHmac('sha256', key).update(word).digest('hex').slice(0, 8);
  let standIn = lower;
  do standIn = permuted(standIn, alphabet, key);
  while (alphabetOf(standIn) !== alphabet);
  return word === lower ? standIn : standIn.toUpperCase();
}

/** Gives each name a stand-in of its own, which depends on nothing but the key. */
export function standIns(key: string): Replace {
  const ofWord = oncePer((word: string) => wordStandIn(word, key));
  return (name: string): string => name.replaceAll(WORD, (word) => ofWord(word));
}

/** The words that devices have on any machine. The analysis looks for some of them. */
const DEVICE_WORDS =
  `accel all amdgpu by cap caps card channel channels claim common core davinci dev device dra dri eth fpga
  fuse gi gpu ib id imex infiniband issm kfd kvm mem mig mlu mlx net neuron nic npu nvidia nvswitch pci port qat rdma
  renderd serial sf tpu tty ttyacm ttys ttyusb tun umad usb uverbs vf vfio vgpu vhost video xcp`.replaceAll(
    /\s+/g,
    '|',
  );
/** Also a short number, a MIG profile, and an interface that is named for its slot. */
const COMMON_WORD = new RegExp(
  String.raw`^(?:(?:${DEVICE_WORDS})\d{0,4}|\d{1,3}|\d[cg]|(?:\dg)?\d{1,3}gb|(?:en|ib)(?:n?[opsfvd]\d{1,3})+)$`,
  'i',
);
const PCI_ADDRESS = String.raw`(?:[0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]|0000(?:[-_][0-9a-f]{2}){2}[-_][0-7]`;
/** A MAC or IP address, whose groups would pass for short numbers. */
const OTHER_ADDRESS = '[0-9a-f]{1,4}(?:(?:::|[-_:.])[0-9a-f]{1,4}){3,}';
const PART_OF_ID = new RegExp(`(?<![a-z0-9])(?:(${PCI_ADDRESS})|${OTHER_ADDRESS})(?![a-z0-9])|${WORD.source}`, 'gi');

/** The `DRIVER/POOL/DEVICE` of a pod's status. */
const IN_POOL = /^[^/=.]+\.[^/=]+\/[^=]+\/[^/=]+$/;

/** The analysis joins a device's names by their spelling, so a word gets one stand-in wherever it is. */
function deviceStandIn(name: string, standIn: Replace): string {
  const cdiKind = /^[\w.-]+\/[\w.-]+=/.exec(name)?.[0] ?? '';
  const replace = (part: string, pci?: string): string => (pci || COMMON_WORD.test(part) ? part : standIn(part));
  return cdiKind + name.slice(cdiKind.length).replaceAll(PART_OF_ID, replace);
}

/** The kubelet's refusals are recognised by these words, and a container may be called `devices` too. */
const REFUSAL_WORDS = `a allocate allocation are available cannot capacity changed container containers cpus device
  devices due enough error failed for healthy in is longer memory memorymanager no node not number of plugin pod present
  request requested resource response return rpc the to unavailable unexpected unhealthy unknown unregistered used was
  which`.split(/\s+/);
/** The words of the paths and commands that a gap names on any node. */
const PATH_WORDS =
  `var lib run etc dev proc sys fs log host kubelet containerd crio sock json yaml txt pod pods resources
  device plugins internal checkpoint cpu memory dra manager health state config cgroup nodes podres podresources https
  http`.split(/\s+/);
/** Quoted text, or what stands between spaces and punctuation. */
const PHRASE = /"[^"]{0,256}"|(?<!\w)'[^']{0,256}'(?!\w)|[^\s"`,;()[\]{}]{0,512}[^\s"`,;()[\]{}.:!?]/g;
/** A word, a flag, an amount or a version. */
const PROSE = /^(?:[A-Za-z]+(?:'[a-z]{1,2})?|--[a-z-]+|\d{1,6}(?:\.\d+)?[A-Za-z]{0,3}|v\d[\w.]*|=)$/;

/** A message can quote a file, a user or a server, so only its prose is kept, without `names` but with `resources`. */
function messageStandIns(standIn: Replace, names: Set<string>, resources: Set<string>): Replace {
  const wordsOfNames = [...names].flatMap((name) => name.match(WORD) ?? []);
  const ofPaths = new Set(without(PATH_WORDS, wordsOfNames));
  const isName = (word: string): boolean => names.has(word) && !REFUSAL_WORDS.includes(word) && !/^\d+$/.test(word);
  const replace = (phrase: string): string => {
    const bare = phrase.replaceAll(/^["']|["']$/g, '');
    if (resources.has(bare) || isPciAddress(bare)) return phrase;
    if (PROSE.test(phrase)) return phrase.replace(/^[^']+/, (word) => (isName(word) ? standIn(word) : word));
    return phrase.replaceAll(WORD, (word) => (ofPaths.has(word) ? word : standIn(word)));
  };
  return (message: string): string => message.replaceAll(PHRASE, replace);
}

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
  const options = (schema.options ?? []) as Schema[];
  const variant = options.find(({ entries }) => entries?.[tag]?.literal === value[tag]);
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
  const [names, ids] = [new Set<string>(), new Set<string>()];
  const resources = new Set(
    snapshot.podList?.flatMap(({ reason, rejection }) => refusalOf(reason ?? '', rejection ?? '').resource ?? []),
  );
  mapSnapshot(snapshot, (kind, text) => {
    if (kind === 'resource' || kind === 'id') (kind === 'id' ? ids : resources).add(text);
    if (kind === 'name' || kind === 'namespace' || kind === 'node') names.add(text);
    return text;
  });
  const id: Replace = (text) => deviceStandIn(text, name);
  const pooled: Replace = (text) => text.replace(/^(.*\/)?(.*)$/s, (_, pool = '', device) => name(pool) + id(device));
  return {
    kept: String,
    resource: String,
    name,
    node: name,
    // Such a namespace has the same name in every cluster, and its pods are judged by that name.
    namespace: (text: string) => (isLender(text) ? text : name(text)),
    controller: (text: string) => (BUILT_IN_CONTROLLER.test(text) ? text : name(text)),
    id,
    // A plugin's ID can have the same form, with a host in the driver's place.
    device: (text: string) => (IN_POOL.test(text) && !ids.has(text) ? text.replace(/(?<=\/).*/s, pooled) : id(text)),
    pooled,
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
  // A path that a user chose can show whose node it is, and a stand-in for it would end up in a command.
  const { installation: _, ...rest } = snapshot;
  const redacted = mapSnapshot(rest, (kind, text) => replacements[kind](text));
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
