// Reads a device plugin's Allocate response, which the checkpoint keeps in `AllocResp`. It can contain secrets.
import { BinaryReader, WireType } from '@bufbuild/protobuf/wire';
import { areEqual, groupsOf, keyOf, unique } from '../../model/collections.ts';
import type { AllocateResponse } from '../../model/schema/runtime.ts';
import { deviceRefsOf, numberedNodes, type Pair } from './device-refs.ts';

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

/** Each part begins with two strings: a key and its value, or a path in the container and on the host. */
function pairOf(bytes: Uint8Array): Pair {
  const field = fieldsOf(bytes);
  return [Buffer.concat(field(1)).toString(), Buffer.concat(field(2)).toString()];
}

/** Variables, mounts, device nodes, annotations and CDI names. */
type Answer = [Pair[], Pair[], Pair[], Pair[], Pair[]];

/** Null if the bytes are not an Allocate response. */
function answerIn(base64: string): Answer | null {
  try {
    const field = fieldsOf(Buffer.from(base64, 'base64'));
    // Go writes a map in any order.
    return base64 === '' ? null : ([1, 2, 3, 4, 5].map((number) => field(number).map(pairOf).sort()) as Answer);
  } catch {
    return null;
  }
}

type Entry = Pick<AllocateResponse, 'uid' | 'container' | 'resource' | 'ids'> & { base64: string };

/** Skips the entries that have no response. */
export function readAllocateResponses(entries: Entry[]): AllocateResponse[] {
  const answered = entries.flatMap(({ base64, ...entry }) => {
    const answer = answerIn(base64);
    return answer ? { entry, answer } : [];
  });
  return groupsOf(answered, ({ entry, answer }) => keyOf(entry.resource, JSON.stringify(answer))).flatMap((alike) => {
    const [env, mounts, nodes, annotations, cdi] = alike[0].answer;
    const onHost = nodes.map(([, path]) => path);
    const refs = deviceRefsOf({
      env,
      mounts: mounts.map(([inContainer]) => inContainer),
      nodes: onHost,
      annotations,
      cdiNames: cdi.map(([name]) => name),
    });
    const numbered = numberedNodes(onHost);
    const hasOnlyNodes = [env, mounts, annotations, cdi].every((part) => part.length === 0);
    const idLists = unique(alike.map(({ entry }) => entry.ids.join()));
    const isSameForAnyId = nodes.length > 0 && (idLists.length > 1 || (hasOnlyNodes && numbered.length === 0));
    const renamesNodes = !areEqual(numbered, numberedNodes(nodes.map(([inContainer]) => inContainer)));
    return alike.map(({ entry }) => ({ ...entry, ...refs, isSameForAnyId, renamesNodes }));
  });
}
