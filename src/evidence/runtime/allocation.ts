// A device plugin's answer to Allocate, as the checkpoint keeps it in `AllocResp`. Its variables can hold secrets.
import { BinaryReader, WireType } from '@bufbuild/protobuf/wire';
import type { DeviceRefs } from '../../model/schema/runtime.ts';
import { deviceRefsOf } from './device-refs.ts';

/** The strings and messages of a message, by field number. */
function fieldsOf(bytes: Uint8Array): (field: number) => Uint8Array[] {
  const reader = new BinaryReader(bytes);
  const fields: [number, Uint8Array][] = [];
  while (reader.pos < reader.len) {
    const [number, type] = reader.tag();
    if (type === WireType.LengthDelimited) fields.push([number, reader.bytes()]);
    else reader.skip(type);
  }
  return (field: number) => fields.filter(([number]) => number === field).map(([, content]) => content);
}

/** Each part of the answer begins with two strings: a key and its value, or a path in the container and on the host. */
function pairOf(bytes: Uint8Array): [string, string] {
  const field = fieldsOf(bytes);
  return [Buffer.concat(field(1)).toString(), Buffer.concat(field(2)).toString()];
}

/** Null if it is not such an answer. */
export function refsOfAllocateResponse(base64: string): DeviceRefs | null {
  try {
    const field = fieldsOf(Buffer.from(base64, 'base64'));
    const pairs = (number: number): [string, string][] => field(number).map(pairOf);
    return deviceRefsOf({
      env: pairs(1),
      mounts: pairs(2).map(([inContainer]) => inContainer),
      nodes: pairs(3).map(([, onHost]) => onHost),
      annotations: pairs(4),
      cdiNames: pairs(5).map(([name]) => name),
    });
  } catch {
    return null;
  }
}
