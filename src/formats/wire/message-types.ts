// The messages of a .proto file as data, made from the table that the build writes.

import { NO_ITEMS } from '../../model/collections.ts';

export type FieldTable = {
  name: string;
  fields: { name: string; number: number; repeated: boolean; type: string }[];
}[];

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
      const field: Field = {
        name: name.replaceAll(/_(.)/g, (_, letter: string) => letter.toUpperCase()),
        number,
        repeated,
        type: types.get(type) ?? (type === 'string' ? 'string' : 'integer'),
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

/** Its lists are shared, so they are replaced and never added to. */
export function emptyMessage(type: MessageType): Message {
  return { ...type.empty };
}
