// The record of one node: a compressed snapshot for each change, and an empty file for each stretch that was watched.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseJsonText } from '../formats/json.ts';
import { gunzipIfNeeded } from '../formats/read-bytes.ts';
import { isNodeName } from '../model/limits.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { readFileBytes } from './files.ts';
import { comparePositions, ENTRY, isOutage, type Position, positionOf } from './history-names.ts';
import { type JudgedStretch, judged, knownPart, startOf, stretchesOf } from './history-stretches.ts';
import { readSnapshot } from './snapshot-file.ts';

export interface History {
  directory: string;
  /** File names, the oldest first. */
  entries: string[];
  stretches: JudgedStretch[];
}

function namesIn(directory: string): string[] {
  try {
    return readdirSync(directory);
  } catch {
    return [];
  }
}

function historyOf(directory: string, names: string[]): History {
  const entries = names
    .filter((name) => ENTRY.test(name))
    .map((name) => ({ name, ...positionOf(name) }))
    .filter(({ time }) => !Number.isNaN(time))
    .sort(comparePositions)
    .map(({ name }) => name);
  return { directory, entries, stretches: judged(stretchesOf(names, entries)) };
}

export function historyIn(directory: string): History {
  return historyOf(directory, namesIn(directory));
}

export interface NodeHistory extends History {
  /** Null for a record that was made on the node. Through kubectl, each node has a directory of its name. */
  node: string | null;
}

/** Empty if the path is no record. */
export function historiesIn(directory: string): NodeHistory[] {
  const names = namesIn(directory);
  const own = historyOf(directory, names);
  if (own.entries.length > 0) return [{ ...own, node: null }];
  return names
    .filter(isNodeName)
    .sort()
    .map((node) => ({ ...historyIn(join(directory, node)), node }))
    .filter(({ entries }) => entries.length > 0);
}

/** The index of the entry that was current then, and of the last up to there that has the kubelet's answer. Or -1. */
export function entryAt({ entries }: History, position: Position): { current: number; answered: number } {
  const current = entries.findLastIndex((entry) => comparePositions(positionOf(entry), position) <= 0);
  return { current, answered: entries.findLastIndex((entry, index) => index <= current && !isOutage(entry)) };
}

/** When the node was last looked at, up to this position or at all. 0 if never. */
export function lastWatched({ stretches }: History, position?: Position): number {
  const begun = stretches
    .flatMap(knownPart)
    .filter((each) => !position || comparePositions(startOf(each), position) <= 0);
  const series = begun.at(-1)?.series;
  // Older releases let two recorders write at once, so stretches may overlap.
  const end = begun.reduce((latest, each) => (each.series === series ? Math.max(latest, each.until) : latest), 0);
  return position && position.series === series ? Math.min(end, position.time) : end;
}

export async function readEntry({ directory }: History, entry: string): Promise<Snapshot> {
  return readSnapshot(parseJsonText((await gunzipIfNeeded(readFileBytes(join(directory, entry)))).toString()));
}
