// `--with FILE`.

import type { Context } from '../cli/context.ts';
import { groupBy } from '../model/collections.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import type { Dump } from './file/dump.ts';
import { dumpsIn } from './file/dumps-in.ts';
import { aboutFile, resolveFileName } from './file/name.ts';
import { pickDump } from './file/pick.ts';
import { withEvidence } from './file/to-snapshot.ts';

/** `node` is the name of a node that is one of many. */
export type Evidence = (snapshot: Snapshot, node?: string | null) => Promise<Snapshot>;

/** Only a pod list can be about many nodes. It is split once, not searched for each of them. */
function splitByNode(dump: Dump): (node: string) => Dump {
  if (dump.kind !== 'podList') {
    throw new Trouble(
      'it is about one node, and the source has many',
      'With many nodes, --with takes only a pod list.',
    );
  }
  const byNode = groupBy(dump.statuses, (status) => status.node);
  return (node: string): Dump => ({ ...dump, statuses: byNode.get(node) ?? [] });
}

export async function loadEvidence(names: string[], isFleet: boolean, context: Context): Promise<Evidence> {
  const pieces: { path: string; dumpFor(node: string): Dump }[] = [];
  for (const { path, pick } of names.map((name) => resolveFileName(name))) {
    await aboutFile(path, async () => {
      const dumps = await dumpsIn(path, context);
      for (const dump of pick === null ? dumps : [pickDump(dumps, pick)]) {
        if (dump.kind === 'broken') throw dump.trouble;
        pieces.push({ path, dumpFor: isFleet ? splitByNode(dump) : (): Dump => dump });
      }
    });
  }
  // Pod lists last, so that they are matched against every pod that the other pieces add.
  pieces.sort((a, b) => Number(a.dumpFor('').kind === 'podList') - Number(b.dumpFor('').kind === 'podList'));
  return async (snapshot: Snapshot, node?: string | null): Promise<Snapshot> => {
    let joined = snapshot;
    for (const { path, dumpFor } of pieces)
      joined = await aboutFile(path, () => withEvidence(joined, dumpFor(node ?? '')));
    return joined;
  };
}
