// The names of a record's files. All times are in them, so finding a moment opens no file, and a copy loses nothing.
import type { Boot } from '../model/clock.ts';

const STAMP = String.raw`\d{8}T\d{6}\.\d{3}Z`;
const SERIES = String.raw`(?:\.\d{1,9})?`;
export const ENTRY = new RegExp(String.raw`^${STAMP}${SERIES}(\.down)?\.podres\.json\.gz$`);
export const WATCHED = new RegExp(String.raw`^${STAMP}-(${STAMP})${SERIES}\.watched$`);
export const UPTIME = new RegExp(String.raw`^${STAMP}${SERIES}\.boot-([0-9a-z]+)\.(\d{1,15})\.uptime$`);

/** A place in a record. When the clock goes back, the next series begins, so within a series time only goes forward. */
export interface Position {
  series: number;
  time: number;
}

/** In the order in which things happened. */
export function comparePositions(a: Position, b: Position): number {
  return a.series - b.series || a.time - b.time;
}

/** Without colons, which scp, tar and some file systems mind. */
function stampOf(time: number): string {
  return new Date(time).toISOString().replaceAll(/[-:]/g, '');
}

/** Of the stamp that a name starts with. */
export function timeOf(name: string): number {
  return Date.parse(name.replace(/^(\d{4})(\d\d)(\d\dT\d\d)(\d\d)(.*?Z).*/, '$1-$2-$3:$4:$5'));
}

export function positionOf(name: string): Position {
  return { series: Number(/Z\.(\d+)\./.exec(name)?.[1] ?? 0), time: timeOf(name) };
}

function prefixOf({ series, time }: Position): string {
  return series === 0 ? stampOf(time) : `${stampOf(time)}.${series}`;
}

export function entryName(position: Position, kubelet: 'up' | 'down'): string {
  return `${prefixOf(position)}${kubelet === 'down' ? '.down' : ''}.podres.json.gz`;
}

export function watchedName(from: number, until: Position): string {
  return `${stampOf(from)}-${prefixOf(until)}.watched`;
}

export function uptimeName(position: Position, { id, uptimeMs }: Boot): string {
  return `${prefixOf(position)}.boot-${id}.${Math.round(uptimeMs)}.uptime`;
}

/** Its snapshot has no pods, a gap that says why, and the time of the last answer. */
export function isOutage(entry: string): boolean {
  return entry.includes('.down.');
}
