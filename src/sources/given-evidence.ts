// `--with FILE`.

import { withEvidence } from '../evidence/join.ts';
import { EVIDENCE, mergePieces } from '../evidence/table.ts';
import { unknownFieldGaps, withGaps } from '../model/gap.ts';
import type { Extent, Snapshot } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import type { Dump } from './file/dump.ts';
import { dumpsIn } from './file/dumps-in.ts';
import { aboutFile, resolveFileName } from './file/name.ts';
import { pickDump } from './file/pick.ts';
import { pieceOf, withDump } from './file/to-snapshot.ts';
import type { Surroundings } from './request.ts';

export type GivenEvidence = (snapshot: Snapshot) => Promise<Snapshot>;

async function usableDumps(
  name: string,
  extent: Extent,
  surroundings: Surroundings,
): Promise<{ path: string; dump: Dump }[]> {
  const { path, pick } = resolveFileName(name);
  return aboutFile(path, async () => {
    const dumps = await dumpsIn(path, surroundings);
    return (pick === null ? dumps : [pickDump(dumps, pick)]).map((dump) => {
      if (dump.kind === 'broken') throw dump.trouble;
      const piece = pieceOf(dump);
      if (extent === 'node' || (piece && EVIDENCE[piece.name].scope === 'cluster')) return { path, dump };
      throw new Trouble(
        'it is about one node, and the source has many',
        'With many nodes, --with takes only what the API server has, such as a pod list.',
      );
    });
  });
}

/** Pieces of one kind are one value, whichever files they are in. */
export async function loadEvidence(
  names: string[],
  extent: Extent,
  surroundings: Surroundings,
): Promise<GivenEvidence> {
  const files = [];
  for (const name of names) files.push(await usableDumps(name, extent, surroundings));
  const all = files.flat();
  const pieces = mergePieces(all.flatMap(({ dump }) => pieceOf(dump) ?? []));
  const replies = all.filter(({ dump }) => !pieceOf(dump));
  const gaps = unknownFieldGaps(new Set(all.flatMap(({ dump }) => [...dump.unknownFields])));
  return async (snapshot: Snapshot): Promise<Snapshot> => {
    let joined = snapshot;
    // The other API's List first, so that the rest is matched against every pod.
    for (const { path, dump } of replies) joined = await aboutFile(path, () => withDump(joined, dump));
    return withEvidence(withGaps(joined, gaps), pieces);
  };
}

/** A pod list goes stale, so its file is read at each look. While it is half written, the last one serves. */
export async function freshEvidence(
  names: string[],
  extent: Extent,
  surroundings: Surroundings,
): Promise<GivenEvidence> {
  let evidence = await loadEvidence(names, extent, surroundings);
  return async (snapshot: Snapshot): Promise<Snapshot> => {
    evidence = await loadEvidence(names, extent, surroundings).catch(() => evidence);
    return evidence(snapshot);
  };
}
