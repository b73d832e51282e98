// The kubelet's messages as data, from the table that the build writes. The binary, JSON and text readers all use it,
// so a new field needs only proto/.
import { NO_ITEMS } from '../../model/collections.ts';
import { Trouble } from '../../model/trouble.ts';
import { isTree, wrongTypeAt } from '../tree.ts';
import messages from './generated/messages.json';
import type { AllocatableResourcesResponse__Output } from './generated/v1/AllocatableResourcesResponse.ts';
import type { GetPodResourcesResponse__Output } from './generated/v1/GetPodResourcesResponse.ts';
import type { ListPodResourcesResponse__Output } from './generated/v1/ListPodResourcesResponse.ts';
import type { PodResources__Output } from './generated/v1/PodResources.ts';

export type FieldTable = { name: string; fields: (Omit<Field, 'type'> & { type: string })[] }[];

export type Message = Record<string, unknown>;

export interface Field {
  /** As in protobuf JSON and the generated types. */
  name: string;
  number: number;
  repeated: boolean;
  type: 'string' | 'integer' | MessageType;
}

export interface MessageType {
  name: string;
  fields: Field[];
  byNumber: (Field | undefined)[];
  bySpelling: Map<string, Field>;
  /** Its lists are shared, so they are replaced and never added to. */
  empty: Message;
}

function foldSpelling(name: string): string {
  return name.replaceAll('_', '').toLowerCase();
}

export function typesOf(messages: FieldTable): (name: string) => MessageType {
  const types = new Map<string, MessageType>(
    messages.map(({ name }) => [name, { name, fields: [], byNumber: [], bySpelling: new Map(), empty: {} }]),
  );
  for (const message of messages) {
    const owner = types.get(message.name) as MessageType;
    for (const { name, number, repeated, type } of message.fields) {
      const camelName = name.replaceAll(/_(.)/g, (_, letter: string) => letter.toUpperCase());
      const field: Field = {
        name: camelName,
        number,
        repeated,
        type: types.get(type) ?? (type === 'string' ? type : 'integer'),
      };
      owner.fields.push(field);
      owner.empty[field.name] = defaultOf(field);
      owner.byNumber[number] = field;
      for (const spelling of [name, field.name, foldSpelling(name)]) owner.bySpelling.set(spelling, field);
    }
  }
  return (name: string) => types.get(name) as MessageType;
}

/** Takes `cpu_ids`, `cpuIds` and Go's `CpuIds` alike. */
export function fieldNamed(type: MessageType, spelling: string): Field | undefined {
  return type.bySpelling.get(spelling) ?? type.bySpelling.get(foldSpelling(spelling));
}

function defaultOf({ repeated, type }: Field): unknown {
  if (repeated) return NO_ITEMS;
  return type === 'string' ? '' : type === 'integer' ? 0 : null;
}

export type WirePod = PodResources__Output;
export type WireAllocatable = AllocatableResourcesResponse__Output;

export interface Messages {
  ListPodResourcesResponse: ListPodResourcesResponse__Output;
  GetPodResourcesResponse: GetPodResourcesResponse__Output;
  AllocatableResourcesResponse: WireAllocatable;
  PodResources: WirePod;
}

export const messageType: (name: keyof Messages) => MessageType = typesOf(messages);

interface Place {
  path: (string | number)[];
  unknownFields: Set<string>;
}

function readValue(place: Place, type: Field['type'], value: unknown): unknown {
  if (type === 'string') {
    if (typeof value === 'string') return value;
    throw new Trouble(wrongTypeAt(place.path, 'a string', value));
  }
  if (type !== 'integer') return readMessage(place, type, value);
  const number = typeof value === 'string' && /^-?\d+$/.test(value) ? Number(value) : value;
  if (Number.isInteger(number)) return number;
  throw new Trouble(wrongTypeAt(place.path, 'a whole number', value));
}

function readList(place: Place, type: Field['type'], list: unknown): unknown[] {
  if (!Array.isArray(list)) throw new Trouble(wrongTypeAt(place.path, 'a list', list));
  return list.map((item, index) => {
    place.path.push(index);
    const value = readValue(place, type, item);
    place.path.pop();
    return value;
  });
}

function readMessage(place: Place, type: MessageType, tree: unknown): Message {
  if (!isTree(tree)) throw new Trouble(wrongTypeAt(place.path, 'an object', tree));
  const message = { ...type.empty };
  for (const key in tree) {
    const field = fieldNamed(type, key);
    if (!field) place.unknownFields.add(`${type.name}.${key.slice(0, 60)}`);
    if (!field || tree[key] === null) continue;
    place.path.push(key);
    message[field.name] = (field.repeated ? readList : readValue)(place, field.type, tree[key]);
    place.path.pop();
  }
  return message;
}

/** Takes any spelling of the keys and numbers. */
export function messageFromTree<Name extends keyof Messages>(
  name: Name,
  tree: unknown,
  unknownFields: Set<string>,
): Messages[Name] {
  return readMessage({ path: [], unknownFields }, messageType(name), tree) as unknown as Messages[Name];
}

function messageToJson(type: MessageType, message: Message): Message {
  const json: Message = {};
  for (const { name, type: inner } of type.fields) {
    const toJson = (each: unknown): unknown =>
      typeof inner === 'string' ? String(each) : messageToJson(inner, each as Message);
    const value = message[name];
    if (Array.isArray(value) ? value.length > 0 : value)
      json[name] = Array.isArray(value) ? value.map(toJson) : toJson(value);
  }
  return json;
}

/** Protobuf's JSON mapping, as grpcurl prints it: defaults are left out and 64-bit numbers are strings. */
export function toProtobufJson<Name extends keyof Messages>(name: Name, message: Messages[Name]): Message {
  return messageToJson(messageType(name), message as unknown as Message);
}
