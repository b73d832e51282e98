// What `list`, `get` and `devices` say on stderr beside their answer.
import { sourceCaveats } from '../analysis/caveats.ts';
import { duplicateEntries } from '../analysis/checks/duplicate-entries.ts';
import { unmetRequests } from '../analysis/checks/request-unmet.ts';
import { viewOf } from '../analysis/view.ts';
import { groupBy } from '../model/collections.ts';
import { someOf } from '../model/phrases.ts';
import { formatDuration } from '../model/quantity.ts';
import { kubeletAge, type Snapshot } from '../model/snapshot.ts';
import type { Source } from '../sources/source.ts';
import { type Context, note } from './context.ts';

const YOUNG_MS = 30_000;

/** Says each sentence once, with the nodes it is about unless that is all of them. */
export function mergeByNode(items: { node: string | null; caveats: string[] }[]): string[] {
  const sentences = items.flatMap(({ node, caveats }) => caveats.map((caveat) => ({ node: node ?? '', caveat })));
  return [...groupBy(sentences, ({ caveat }) => caveat)].map(([caveat, group]) =>
    group.length === items.length
      ? caveat
      : `${someOf(
          group.map(({ node }) => node),
          4,
        )}: ${caveat}`,
  );
}

export function notesOn(snapshot: Snapshot, { isLive }: Source): { node: string | null; caveats: string[] } {
  const age = kubeletAge(snapshot);
  const isYoung = isLive && age !== null && age < YOUNG_MS;
  // These devices are in use, and would pass for free.
  const forgotten = snapshot.podList
    ? unmetRequests(viewOf(snapshot)).filter(({ severity }) => severity === 'fault')
    : [];
  const lacksNames = snapshot.pods.some(({ name }) => name === null);
  const caveats = [
    ...(isYoung
      ? [`The kubelet started ${formatDuration(Math.max(0, age))} ago, and may not list every pod yet.`]
      : []),
    ...sourceCaveats(snapshot, 'The source'),
    ...(lacksNames
      ? ['Some pods have only a UID: a pod list (--with) or, on the node, --host-root / names them.']
      : []),
    ...[...duplicateEntries({ snapshot }), ...forgotten].map(({ message }) => `${message} See \`podres check\`.`),
  ];
  return { node: snapshot.node, caveats };
}

export function printNotes(context: Context, notes: ReturnType<typeof notesOn>[]): void {
  for (const sentence of mergeByNode(notes)) note(context, sentence);
}
