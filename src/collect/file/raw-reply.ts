// A reply as protobuf bytes, with or without the gRPC frame that curl saves.

import { allocatableFromWire } from '../../evidence/list/from-wire.ts';
import { decodeMessage } from '../../formats/wire/binary.ts';
import { Trouble } from '../../model/trouble.ts';
import type { Content } from './dump.ts';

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

export function readRawReply(bytes: Buffer, unknownFields: Set<string>): Content {
  const message = unframe(bytes);
  if (message.length === 0) return { kind: 'empty' };
  if (!isAllocatable(message)) {
    return { kind: 'listReply', pods: decodeMessage('ListPodResourcesResponse', message, unknownFields).podResources };
  }
  const reply = decodeMessage('AllocatableResourcesResponse', message, unknownFields);
  return { kind: 'evidence', evidenceValue: { name: 'allocatable', value: allocatableFromWire(reply) } };
}
