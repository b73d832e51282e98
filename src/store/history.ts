// The record of one node: a compressed snapshot for each change, and an empty file for each stretch that was watched.
// All times are in the names, so finding a moment opens no file, and a copy of the directory loses nothing.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseJsonText } from '../formats/json.ts';
import { gunzipIfNeeded } from '../formats/read-bytes.ts';
import { isNodeName } from '../model/limits.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { readFileBytes } from './read-file.ts';
import { readSnapshot } from './snapshot-file.ts';

const ENTRY = /^\d{8}T\d{6}\.\d{3}Z(\.down)?\.podres\.json\.gz$/;
const STRETCH = /^\d{8}T\d{6}\.\d{3}Z-\d{8}T\d{6}\.\d{3}Z\.watched$/;

export interface Stretch {
  from: number;
  until: number;
}

export interface History {
  directory: string;
  /** File names, the oldest first. */
  entries: string[];
  stretches: Stretch[];
}

/** Without colons, which scp, tar and some file systems mind. Stamps sort as their times do. */
function stampOf(time: number): string {
  return new Date(time).toISOString().replaceAll(/[-:]/g, '');
}

/** Of the stamp that a name starts with. */
export function timeOf(name: string): number {
  return Date.parse(name.replace(/^(\d{4})(\d\d)(\d\dT\d\d)(\d\d)(.*?Z).*/, '$1-$2-$3:$4:$5'));
}

export function entryName(time: number, kubelet: 'up' | 'down'): string {
  return `${stampOf(time)}${kubelet === 'down' ? '.down' : ''}.podres.json.gz`;
}

export function stretchName({ from, until }: Stretch): string {
  return `${stampOf(from)}-${stampOf(until)}.watched`;
}

/** Its snapshot has no pods, a gap that says why, and the time of the last answer. */
export function isOutage(entry: string): boolean {
  return entry.includes('.down.');
}

function namesIn(directory: string): string[] {
  try {
    return readdirSync(directory);
  } catch {
    return [];
  }
}

function historyOf(directory: string, names: string[]): History {
  const stretches = names
    .filter((name) => STRETCH.test(name))
    .sort()
    .map((name) => ({ from: timeOf(name), until: timeOf(name.slice(name.indexOf('-') + 1)) }));
  return { directory, entries: names.filter((name) => ENTRY.test(name)).sort(), stretches };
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
export function entryAt({ entries }: History, time: number): { current: number; answered: number } {
  const bound = `${stampOf(time)}~`;
  const isPast = (entry: string): boolean => entry < bound;
  return {
    current: entries.findLastIndex(isPast),
    answered: entries.findLastIndex((entry) => isPast(entry) && !isOutage(entry)),
  };
}

/** When the node was last looked at, up to this time. */
export function lastWatched(history: History, time = Date.parse('9999-01-01')): number {
  const entry = history.entries[entryAt(history, time).current];
  const ends = history.stretches.filter(({ from }) => from <= time).map(({ until }) => Math.min(until, time));
  return ends.reduce((latest, end) => Math.max(latest, end), entry ? timeOf(entry) : 0);
}

export async function readEntry({ directory }: History, entry: string): Promise<Snapshot> {
  return readSnapshot(parseJsonText((await gunzipIfNeeded(readFileBytes(join(directory, entry)))).toString()));
}
