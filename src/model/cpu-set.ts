// Parses and prints CPU sets such as `2-4,8`.

import { checkedId } from './limits.ts';
import { Trouble } from './trouble.ts';

function parseRange(part: string): [number, number] {
  const match = /^\s*(\d+)(?:-(\d+))?\s*$/.exec(part);
  const first = Number(match?.[1]);
  const last = Number(match?.[2] ?? first);
  if (!match || last < first) throw new Trouble(`"${part.slice(0, 40)}" is not a CPU or a range of CPUs such as 2-5`);
  return [checkedId(first, 'CPU'), checkedId(last, 'CPU')];
}

export function parseCpuSet(text: string): number[] {
  if (text.trim() === '') return [];
  const ranges = text.split(',').map(parseRange);
  const ids: number[] = [];
  for (const [first, last] of ranges.sort((a, b) => a[0] - b[0])) {
    for (let id = Math.max(first, (ids.at(-1) ?? -1) + 1); id <= last; id++) ids.push(id);
  }
  return ids;
}

const MOST_IDS_IN_FILE = 262_144;

/** `parseCpuSet` with a limit on all the sets of one file, because a few bytes can stand for 65,536 CPUs. */
export function cpuSetParser(): (text: string) => number[] {
  let total = 0;
  return (text: string): number[] => {
    const ids = parseCpuSet(text);
    total += ids.length;
    if (total <= MOST_IDS_IN_FILE) return ids;
    throw new Trouble('its CPU sets add up to more than the limit of 262,144 CPUs');
  };
}

/** `ids` must be sorted. */
export function formatCpuSet(ids: number[]): string {
  const ranges: [number, number][] = [];
  for (const id of ids) {
    const current = ranges.at(-1);
    if (current && current[1] === id - 1) current[1] = id;
    else ranges.push([id, id]);
  }
  return ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(',');
}
