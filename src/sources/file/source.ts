// Files, stdin and directories as a source.
import { existsSync } from 'node:fs';
import { type Context, note } from '../../cli/context.ts';
import type { SourceFlags } from '../../cli/flags.ts';
import { compareText, indexBy } from '../../model/collections.ts';
import type { NodeFailure, Snapshot } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { failuresIn, isDirectory, nodeFilesIn } from '../../store/node-directory.ts';
import { failedNode, type NodeSource, oneNode, type Source } from '../source.ts';
import type { Dump } from './dump.ts';
import { dumpsIn } from './dumps-in.ts';
import { aboutFile, type FileName, labelOf, resolveFileName } from './name.ts';
import { describeDump, type Pick, pickDump } from './pick.ts';
import { snapshotOf, withEvidence } from './to-snapshot.ts';

/** What else the file says of the same moment: an allocatable reply, more checkpoints and, if asked, the other API. */
function companionsOf(chosen: Dump, dumps: Dump[], takesBothApis: boolean): Dump[] {
  const isCompanion = ({ kind, api }: Dump): boolean =>
    kind === 'allocatable' || kind === 'checkpoint' || (takesBothApis && kind === 'list' && api === 'v1alpha1');
  const slotOf = (dump: Dump): string => (dump.kind === 'checkpoint' ? dump.checkpoint.kind : dump.kind);
  const latest = indexBy(dumps.filter(isCompanion), slotOf);
  if (chosen.api === 'v1alpha1' || chosen.kind !== 'list') latest.delete(slotOf(chosen));
  return chosen.kind === 'list' ? [...latest.values()] : [...latest.values()].filter(({ kind }) => kind !== 'list');
}

function snapshotIn(dumps: Dump[], { path, pick: given }: FileName, { api }: SourceFlags, context: Context): Snapshot {
  const pick: Pick | null = given ?? (api === 'v1' || api === 'v1alpha1' ? api : null);
  const chosen = pickDump(dumps, pick);
  const companions = typeof pick === 'number' ? [] : companionsOf(chosen, dumps, api === 'both' && pick === null);
  const snapshot = companions.reduce(withEvidence, snapshotOf(chosen, typeof pick === 'string' ? pick : null));
  if (pick === null && dumps.length > companions.length + 1) {
    const taken = `@${dumps.indexOf(chosen) + 1} (${describeDump(chosen)})`;
    note(
      context,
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
  return { isFleet: true, isLive: false, concurrency: 1, nodes: all.sort((a, b) => compareText(a.name, b.name)) };
}

async function directorySource({ path, pick }: FileName, flags: SourceFlags, context: Context): Promise<Source> {
  const nodes = nodeFilesIn(path).map(({ node, path: file }) => ({
    name: node,
    read: (): Promise<Snapshot> =>
      aboutFile(file, async () => ({
        ...snapshotIn(await dumpsIn(file, context), { path: file, pick }, flags, context),
        node,
      })),
  }));
  return fleetOf(nodes, await failuresIn(path));
}

function listedNodes(
  dump: Dump & { kind: 'snapshotList' },
  name: FileName,
  flags: SourceFlags,
  context: Context,
): Source {
  const nodes = dump.list.items.map((snapshot, index) => ({
    name: snapshot.node ?? `item-${index + 1}`,
    read: async (): Promise<Snapshot> => snapshotIn([{ ...dump, kind: 'snapshot', snapshot }], name, flags, context),
  }));
  if (indexBy(nodes, (node) => node.name).size < nodes.length)
    throw new Trouble('it has one node twice', 'Keep one of the two.');
  return fleetOf(nodes, dump.list.failures);
}

export function fileSource(text: string, flags: SourceFlags, context: Context): Promise<Source> {
  const name = resolveFileName(text, '`podres snapshot NAME` saves the live node as NAME.json.');
  if (existsSync(`${name.path}.json`)) note(context, `Reading ${name.path}, not ${name.path}.json, which exists too.`);
  return aboutFile(name.path, async () => {
    if (isDirectory(name.path)) return directorySource(name, flags, context);
    const dumps = await dumpsIn(name.path, context);
    if (dumps.length === 1 && dumps[0]?.kind === 'snapshotList') return listedNodes(dumps[0], name, flags, context);
    const snapshot = snapshotIn(dumps, name, flags, context);
    return oneNode({ name: null, read: async () => snapshot }, false);
  });
}
