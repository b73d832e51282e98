// Protobuf bytes to messages. protobuf.js, which proto-loader would use, does not say which fields it skipped,
// reads a string that is cut short as a shorter one, and takes longer to load than a whole call takes.
import { Trouble } from '../../model/trouble.ts';
import { emptyMessage, type Field, type Message, type Messages, type MessageType, messageType } from './schema.ts';

const VARINT = 0;
const FIXED_64 = 1;
const DELIMITED = 2;
const FIXED_32 = 5;

interface Input {
  bytes: Buffer;
  at: number;
  unknownFields: Set<string>;
}

function fail(input: Input, cause: string): never {
  throw new Trouble(`byte ${input.at}: ${cause}`);
}

function overrun(input: Input, end: number): never {
  return fail(input, `the protobuf message is ${end === input.bytes.length ? 'cut short' : 'damaged'}`);
}

function readVarint(input: Input, end: number): number {
  let value = 0;
  for (let scale = 1; scale <= 2 ** 63; scale *= 128) {
    if (input.at >= end) overrun(input, end);
    const byte = input.bytes[input.at++] as number;
    value += (byte & 127) * scale;
    if (byte < 128) return value;
  }
  return fail(input, 'a protobuf number does not end');
}

function endAfter(input: Input, length: number, end: number): number {
  return input.at + length > end ? overrun(input, end) : input.at + length;
}

function skipField(input: Input, wireType: number, end: number): void {
  if (wireType === VARINT) readVarint(input, end);
  else if (wireType === DELIMITED) input.at = endAfter(input, readVarint(input, end), end);
  else if (wireType === FIXED_64) input.at = endAfter(input, 8, end);
  else if (wireType === FIXED_32) input.at = endAfter(input, 4, end);
  else fail(input, 'this is not a protobuf field');
}

function store(message: Message, field: Field, value: unknown): void {
  if (field.repeated) (message[field.name] as unknown[]).push(value);
  else message[field.name] = value;
}

function readDelimited(input: Input, field: Field, message: Message, outerEnd: number): void {
  const end = endAfter(input, readVarint(input, outerEnd), outerEnd);
  if (field.type === 'string') store(message, field, input.bytes.toString('utf8', input.at, end));
  else if (field.type !== 'integer') store(message, field, readMessage(input, field.type, end));
  else while (input.at < end) store(message, field, readVarint(input, end));
  input.at = end;
}

function readMessage(input: Input, type: MessageType, end: number): Message {
  const message = emptyMessage(type);
  while (input.at < end) {
    const tag = readVarint(input, end);
    const wireType = tag & 7;
    const number = tag >>> 3;
    const field = type.byNumber[number];
    if (number === 0) fail(input, 'this is not a protobuf field');
    if (!field) {
      input.unknownFields.add(`${type.name} field ${number}`);
      skipField(input, wireType, end);
    } else if (field.type === 'integer' && wireType === VARINT) {
      store(message, field, readVarint(input, end));
    } else if (wireType === DELIMITED && (field.type !== 'integer' || field.repeated)) {
      readDelimited(input, field, message, end);
    } else {
      fail(input, `${type.name}.${field.name} has the wrong protobuf type`);
    }
  }
  return message;
}

export function decodeMessage<Name extends keyof Messages>(
  name: Name,
  bytes: Buffer,
  unknownFields: Set<string>,
): Messages[Name] {
  return readMessage({ bytes, at: 0, unknownFields }, messageType(name), bytes.length) as unknown as Messages[Name];
}

export function delimitedField(number: number, content: Buffer): Buffer {
  const head = [(number << 3) | DELIMITED];
  let { length } = content;
  for (; length > 127; length >>>= 7) head.push((length & 127) | 128);
  return Buffer.concat([Buffer.from([...head, length]), content]);
}

/** The one request that has any content. */
export function encodeGetRequest(namespace: string, name: string): Buffer {
  return Buffer.concat([delimitedField(1, Buffer.from(name)), delimitedField(2, Buffer.from(namespace))]);
}
