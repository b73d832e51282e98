// What a document or a protobuf message is, by its content.
import { allocatableFromWire } from '../../evidence/list.ts';
import { evidenceValuesIn } from '../../evidence/table.ts';
import { ABRUPT_END, CUT_IN_LOG } from '../../formats/object-stream.ts';
import { isTree, type Tree } from '../../formats/tree.ts';
import { decodeMessage } from '../../formats/wire/binary.ts';
import { fieldNamed, type Messages, messageFromTree, messageType } from '../../formats/wire/messages.ts';
import { Trouble } from '../../model/trouble.ts';
import { readSnapshot, readSnapshotList } from '../../store/snapshot-file.ts';
import type { Content } from './dump.ts';

function fieldsIn(tree: Tree, type: keyof Messages): Map<string | undefined, unknown> {
  const fields = new Map(Object.entries(tree).map(([key, value]) => [fieldNamed(messageType(type), key)?.name, value]));
  fields.delete(undefined);
  return fields;
}

function isPod(value: unknown): boolean {
  if (!isTree(value)) return false;
  const fields = fieldsIn(value, 'PodResources');
  const hasOtherKeys = fields.size < Object.keys(value).length;
  return fields.has('name') && (fields.has('containers') || (fields.has('namespace') && !hasOtherKeys));
}

function listOf(tree: Tree, unknownFields: Set<string>): Content {
  return { kind: 'listReply', pods: messageFromTree('ListPodResourcesResponse', tree, unknownFields).podResources };
}

/** A List, Get or allocatable reply from JSON, YAML or Go's text forms. Null if the value is none. */
function readReply(value: unknown, unknownFields: Set<string>): Content | null {
  if (Array.isArray(value)) {
    if (value.length === 0) return { kind: 'empty', isArray: true };
    return value.some(isPod) ? listOf({ podResources: value }, unknownFields) : null;
  }
  if (!isTree(value)) return null;
  if (Object.keys(value).length === 0) return { kind: 'empty' };

  const pods = fieldsIn(value, 'ListPodResourcesResponse').get('podResources');
  if (isTree(pods)) {
    const { podResources } = messageFromTree('GetPodResourcesResponse', value, unknownFields);
    return podResources && { kind: 'lonePod', pods: [podResources] };
  }
  if (pods !== undefined) return listOf(value, unknownFields);
  if (isPod(value)) return { kind: 'lonePod', pods: [messageFromTree('PodResources', value, unknownFields)] };

  if (fieldsIn(value, 'AllocatableResourcesResponse').size === 0 || 'name' in value) return null;
  const reply = messageFromTree('AllocatableResourcesResponse', value, unknownFields);
  return { kind: 'evidence', evidenceValue: { name: 'allocatable', value: allocatableFromWire(reply) } };
}

function isOwnOutput(value: unknown, tree: Tree): boolean {
  const hasOwnPods = [value].flat().some((each) => isTree(each) && 'listedBy' in each);
  return hasOwnPods || tree.kind === 'Report' || tree.kind === 'DeviceList' || ('pod' in tree && 'resource' in tree);
}

/** `kubectl cluster-info dump` has one list of ReplicationControllers for each namespace. kubectl's empty list has no kind. */
function signIn(value: Tree): Content | null {
  if (value === CUT_IN_LOG) return { kind: 'sign', of: 'cut-in-log' };
  if (value === ABRUPT_END) return { kind: 'sign', of: 'abrupt-end' };
  if (value.kind === 'ReplicationControllerList') return { kind: 'sign', of: 'namespace' };
  const isEmptyList = value.kind === 'List' && Object.keys(value.items ?? []).length === 0;
  return isEmptyList ? { kind: 'sign', of: 'empty-list' } : null;
}

/** Empty if podres does not know the document. */
export function readDocument(value: unknown, unknownFields: Set<string>): Content[] {
  const tree = isTree(value) ? value : {};
  if (tree.kind === 'Snapshot') return [{ kind: 'snapshot', snapshot: readSnapshot(tree) }];
  if (tree.kind === 'SnapshotList') return [{ kind: 'snapshotList', list: readSnapshotList(tree) }];
  const sign = signIn(tree);
  if (sign) return [sign];
  const list = 'items' in tree && isTree(tree.metadata) ? tree.metadata : null;
  const page = list && {
    page: { version: JSON.stringify(list.resourceVersion), isLast: !list.continue && !list.remainingItemCount },
  };
  const evidenceValues = evidenceValuesIn(value);
  if (evidenceValues.length > 0)
    return evidenceValues.map((evidenceValue) => ({ kind: 'evidence', evidenceValue, ...page }));
  if (isOwnOutput(value, tree)) {
    throw new Trouble(
      'this is podres output that does not describe a whole node',
      'Save a node with `podres snapshot`, or keep all that `podres list -o json` prints.',
    );
  }
  if ('code' in tree && typeof tree.message === 'string') {
    const advice = 'The capture failed, so it says nothing about the node. Capture it again.';
    const trouble = new Trouble(`this is a saved error, not a reply: ${tree.message.slice(0, 300)}`, advice);
    return [{ kind: 'broken', trouble }];
  }
  return [('kind' in tree ? null : readReply(value, unknownFields)) ?? []].flat();
}

const FRAME_HEAD = 5;
const FIELD_1 = 0x0a;
const FIELD_2 = 0x12;
const FIELD_3 = 0x1a;

/** UTF-16 text also begins with a zero, but no text has a length below 2^28 there, then a tag or nothing. */
function isFramed(bytes: Buffer): boolean {
  const tag = bytes[FRAME_HEAD] ?? FIELD_1;
  const isBlankUtf16 = bytes[1] === FIELD_1 && bytes[2] === 0 && bytes[4] === 0;
  return bytes[0] === 0 && (bytes[1] ?? 0) <= 0x10 && !isBlankUtf16 && [FIELD_1, FIELD_2, FIELD_3].includes(tag);
}

/** Field 1 is a newline, so a second tag, which is a control character, has to follow the first name. */
export function isRawReply(bytes: Buffer): boolean {
  if (bytes[0] === FIELD_1) return bytes.subarray(0, 512).includes(FIELD_2);
  return bytes[0] === FIELD_2 || bytes[0] === FIELD_3 || isFramed(bytes);
}

function unframe(bytes: Buffer): Buffer {
  if (bytes[0] !== 0) return bytes;
  if (bytes.length < FRAME_HEAD) throw new Trouble(`byte ${bytes.length}: the gRPC frame is cut short`);
  const announced = bytes.readUInt32BE(1);
  const present = bytes.length - FRAME_HEAD;
  if (present === announced) return bytes.subarray(FRAME_HEAD);
  const cause = present < announced ? 'is cut short' : 'has other data after it';
  throw new Trouble(
    `byte ${bytes.length}: the gRPC frame ${cause}: it announces ${announced} bytes and has ${present}`,
  );
}

/** Both replies begin with a name. A resource's has a slash, and a pod's never does. */
function isAllocatable(message: Buffer): boolean {
  if (message[0] !== FIELD_1) return true;
  const afterLength = (from: number): number => message.findIndex((byte, at) => at >= from && byte < 128) + 1;
  const nameStart = afterLength(afterLength(1) + 1);
  return /^[\w.-]+\//.test(message.toString('latin1', nameStart, nameStart + 320));
}

/** Protobuf bytes, with or without the gRPC frame that curl saves. */
export function readRawReply(bytes: Buffer, unknownFields: Set<string>): Content {
  const message = unframe(bytes);
  if (message.length === 0) return { kind: 'empty' };
  if (!isAllocatable(message)) {
    return { kind: 'listReply', pods: decodeMessage('ListPodResourcesResponse', message, unknownFields).podResources };
  }
  const reply = decodeMessage('AllocatableResourcesResponse', message, unknownFields);
  return { kind: 'evidence', evidenceValue: { name: 'allocatable', value: allocatableFromWire(reply) } };
}
