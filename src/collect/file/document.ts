// Tells what a JSON or YAML document is, by its content.
import { evidenceValuesIn } from '../../evidence/table.ts';
import { isTree, type Tree } from '../../formats/tree.ts';
import { Trouble } from '../../model/trouble.ts';
import { readSnapshot, readSnapshotList } from '../../store/snapshot-file.ts';
import type { Content } from './dump.ts';
import { readReply } from './reply.ts';

function savedError(text: string): Content {
  const trouble = new Trouble(
    `this is a saved error, not a reply: ${text.slice(0, 300)}`,
    'The capture failed, so it says nothing about the node. Capture it again.',
  );
  return { kind: 'broken', trouble };
}

function partOfOwnOutput(): Trouble {
  return new Trouble(
    'this is podres output that does not describe a whole node',
    'Save a node with `podres snapshot`, or keep all that `podres list -o json` prints.',
  );
}

function readOwnDocument(tree: Tree): Content | null {
  if (tree.kind === 'Snapshot') return { kind: 'snapshot', snapshot: readSnapshot(tree) };
  if (tree.kind === 'SnapshotList') return { kind: 'snapshotList', list: readSnapshotList(tree) };
  return null;
}

function readOther(value: unknown, unknownFields: Set<string>): Content | null {
  if ([value].flat().some((each) => isTree(each) && 'listedBy' in each)) throw partOfOwnOutput();
  if (!isTree(value)) return readReply(value, unknownFields);
  if ('code' in value && typeof value.message === 'string' && !('pod' in value)) return savedError(value.message);
  const isOwnOutput = value.kind === 'Report' || value.kind === 'DeviceList' || ('pod' in value && 'resource' in value);
  if (isOwnOutput) throw partOfOwnOutput();
  return 'kind' in value ? null : readReply(value, unknownFields);
}

/** Empty if the document is none that podres knows. */
export function readDocument(value: unknown, unknownFields: Set<string>): Content[] {
  const own = isTree(value) ? readOwnDocument(value) : null;
  if (own) return [own];
  const evidenceValues = evidenceValuesIn(value);
  if (evidenceValues.length > 0) return evidenceValues.map((evidenceValue) => ({ kind: 'evidence', evidenceValue }));
  const content = readOther(value, unknownFields);
  return content ? [content] : [];
}
