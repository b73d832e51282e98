// Protobuf bytes to messages. protobuf.js, which proto-loader would use, does not say which fields it skipped,
// reads a string that is cut short as a shorter one, and takes longer to load than a whole call takes.
import { BinaryReader, BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { withItem } from '../../model/collections.ts';
import { Trouble } from '../../model/trouble.ts';
import { type Field, type Message, type Messages, type MessageType, messageType } from './messages.ts';

/** A field's value, and the bytes that it was read from. */
interface Read {
  start: number;
  end: number;
  value: unknown;
}

interface Input {
  bytes: Buffer;
  reader: BinaryReader;
  unknownFields: Set<string> | null;
  lastRead: Map<Field, Read>;
}

function troubleAt({ reader }: Input, cause: string): Trouble {
  return new Trouble(`byte ${Math.min(reader.pos, reader.len)}: ${cause}`);
}

function overrun(input: Input, end: number): Trouble {
  return troubleAt(input, `the protobuf message is ${end === input.bytes.length ? 'cut short' : 'damaged'}`);
}

function store(message: Message, field: Field, value: unknown): void {
  message[field.name] = field.repeated ? withItem(message[field.name] as unknown[], value) : value;
}

/** Most are one byte, which needs no BigInt. */
function readInteger({ bytes, reader }: Input): number {
  return (bytes[reader.pos] ?? 0x80) < 0x80 ? reader.uint32() : Number(reader.int64());
}

/** On values this short, `Buffer.compare` takes several times as long. */
function isRepeat(bytes: Buffer, last: Read, start: number, end: number): boolean {
  if (last.end - last.start !== end - start) return false;
  for (let at = 0; at < end - start; at++) if (bytes[last.start + at] !== bytes[start + at]) return false;
  return true;
}

/** The kubelet repeats the resource and the topology for each device. A repeat is given the same value, undecoded. */
function readValue(input: Input, field: Field, type: 'string' | MessageType, end: number): unknown {
  const { bytes, reader, lastRead } = input;
  const start = reader.pos;
  let read = lastRead.get(field);
  if (!read || !isRepeat(bytes, read, start, end)) {
    const value = type === 'string' ? bytes.toString('utf8', start, end) : readMessage(input, type, end);
    read = { start, end, value };
    lastRead.set(field, read);
  }
  reader.pos = end;
  return read.value;
}

function readDelimited(input: Input, field: Field, message: Message, outerEnd: number): void {
  const { reader } = input;
  const length = reader.uint32();
  const end = reader.pos + length;
  if (end > outerEnd) throw overrun(input, outerEnd);
  if (field.type === 'integer') {
    while (reader.pos < end) store(message, field, readInteger(input));
    if (reader.pos > end) throw overrun(input, end);
  } else {
    store(message, field, readValue(input, field, field.type, end));
  }
}

function readMessage(input: Input, type: MessageType, end: number): Message {
  const { reader } = input;
  const message = { ...type.empty };
  while (reader.pos < end) {
    const tag = reader.uint32();
    const wireType = tag & 7;
    const number = tag >>> 3;
    const field = type.byNumber[number];
    if (number === 0) throw troubleAt(input, 'this is not a protobuf field');
    if (!field) {
      input.unknownFields?.add(`${type.name} field ${number}`);
      reader.skip(wireType, number);
    } else if (field.type === 'integer' && wireType === WireType.Varint) {
      store(message, field, readInteger(input));
    } else if (wireType === WireType.LengthDelimited && (field.type !== 'integer' || field.repeated)) {
      readDelimited(input, field, message, end);
    } else {
      throw troubleAt(input, `${type.name}.${field.name} has the wrong protobuf type`);
    }
  }
  if (reader.pos > end) throw overrun(input, end);
  return message;
}

export function decodeAs(type: MessageType, bytes: Buffer, unknownFields: Set<string> | null): Message {
  const input = { bytes, reader: new BinaryReader(bytes), unknownFields, lastRead: new Map() };
  try {
    return readMessage(input, type, bytes.length);
  } catch (error) {
    if (error instanceof Trouble) throw error;
    throw error instanceof RangeError ? overrun(input, bytes.length) : troubleAt(input, 'this is not a protobuf field');
  }
}

export function decodeMessage<Name extends keyof Messages>(
  name: Name,
  bytes: Buffer,
  unknownFields: Set<string>,
): Messages[Name] {
  return decodeAs(messageType(name), bytes, unknownFields) as unknown as Messages[Name];
}

export function delimitedField(number: number, content: Buffer): Buffer {
  return Buffer.from(new BinaryWriter().tag(number, WireType.LengthDelimited).bytes(content).finish());
}

/** The kubelet's one request that has any content. */
export function encodeGetRequest(namespace: string, name: string): Buffer {
  return Buffer.concat([delimitedField(1, Buffer.from(name)), delimitedField(2, Buffer.from(namespace))]);
}
