// Files, stdin and directories as a source.
import { existsSync } from 'node:fs';
import { compareText, indexBy } from '../../model/collections.ts';
import type { NodeFailure, Snapshot } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { failuresIn, isDirectory, nodeFilesIn } from '../../store/node-directory.ts';
import type { Reading } from '../request.ts';
import { failedNode, type NodeSource, type Source, savedNode } from '../source.ts';
import type { Dump } from './dump.ts';
import { dumpsIn } from './dumps-in.ts';
import { aboutFile, type FileName, labelOf, resolveFileName } from './name.ts';
import { describeDump, type Pick, pickDump } from './pick.ts';
import { snapshotOf, withDump } from './to-snapshot.ts';

/** What else the file says of the same moment: its evidence and, if both are asked for, the other API. */
function companionsOf(chosen: Dump, dumps: Dump[], api: 'both' | 'one'): Dump[] {
  const isAlphaList = ({ kind, api }: Dump): boolean => kind === 'listReply' && api === 'v1alpha1';
  const wantsAlpha = api === 'both' && chosen.kind === 'listReply' && chosen.api !== 'v1alpha1';
  const alpha = wantsAlpha ? dumps.filter(isAlphaList).slice(-1) : [];
  return [...alpha, ...dumps.filter((dump) => dump.kind === 'evidence')];
}

function snapshotIn(
  dumps: Dump[],
  { path, pick: given }: FileName,
  { request: { api }, surroundings }: Reading,
): Snapshot {
  const pick: Pick | null = given ?? (api === 'v1' || api === 'v1alpha1' ? api : null);
  const chosen = pickDump(dumps, pick);
  const companions =
    typeof pick === 'number' ? [] : companionsOf(chosen, dumps, api === 'both' && pick === null ? 'both' : 'one');
  const snapshot = companions.reduce(withDump, snapshotOf(chosen, typeof pick === 'string' ? pick : null));
  if (pick === null && dumps.length > new Set([chosen, ...companions]).size) {
    const taken = `@${dumps.indexOf(chosen) + 1} (${describeDump(chosen)})`;
    surroundings.tell(
      `${labelOf(path)} has ${dumps.length} dumps. Taking ${taken}; FILE@v1alpha1 or FILE@1 picks another.`,
    );
  }
  return snapshot;
}

/** A node's file counts before its recorded failure: the record is written first, in case the run is interrupted. */
function fleetOf(nodes: NodeSource[], failures: NodeFailure[]): Source {
  const failed = failures.map(({ node, error }) => failedNode(node, new Trouble(error)));
  const all = [...indexBy([...failed, ...nodes], ({ name }) => name).values()];
  if (all.length === 0) {
    throw new Trouble('it holds no node', 'A directory of nodes has NODE.json files, or NODE/podresources.json.');
  }
  return { way: 'file', extent: 'fleet', nodes: all.sort((a, b) => compareText(a.name, b.name)) };
}

function directorySource({ path, pick }: FileName, reading: Reading): Source {
  const nodes = nodeFilesIn(path).map(({ node, path: file }) =>
    savedNode(node, () =>
      aboutFile(file, async () => ({
        ...snapshotIn(await dumpsIn(file, reading.surroundings), { path: file, pick }, reading),
        node,
      })),
    ),
  );
  return fleetOf(nodes, failuresIn(path));
}

function listedNodes(dump: Dump & { kind: 'snapshotList' }, name: FileName, reading: Reading): Source {
  const nodes = dump.list.items.map((snapshot, index) =>
    savedNode(snapshot.node ?? `item-${index + 1}`, () =>
      snapshotIn([{ ...dump, kind: 'snapshot', snapshot }], name, reading),
    ),
  );
  if (indexBy(nodes, (node) => node.name).size < nodes.length)
    throw new Trouble('it has one node twice', 'Keep one of the two.');
  return fleetOf(nodes, dump.list.failures);
}

export function fileSource(text: string, reading: Reading): Promise<Source> {
  const { surroundings } = reading;
  const name = resolveFileName(text, '`podres snapshot NAME` saves the live node as NAME.json.');
  if (existsSync(`${name.path}.json`))
    surroundings.tell(`Reading ${name.path}, not ${name.path}.json, which exists too.`);
  return aboutFile(name.path, async (): Promise<Source> => {
    if (isDirectory(name.path)) return directorySource(name, reading);
    const dumps = await dumpsIn(name.path, surroundings);
    if (dumps.length === 1 && dumps[0]?.kind === 'snapshotList') return listedNodes(dumps[0], name, reading);
    const snapshot = snapshotIn(dumps, name, reading);
    return { way: 'file', extent: 'node', nodes: [savedNode(null, () => snapshot)] };
  });
}
