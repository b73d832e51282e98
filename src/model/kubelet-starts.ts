// Matches the kubelet starts in a log to a snapshot. The log has local times without a year, and a snapshot has UTC.
import { msOf } from './clock.ts';
import type { CheckpointEvent, KubeletStart } from './schema/log.ts';

const HOUR = 3_600_000;
/** Every time zone is a whole number of these from UTC. */
const ZONE_STEP = HOUR / 4;
const FARTHEST_ZONE = 14 * HOUR;
/** The longest delay from "Started kubelet" to the creation of the socket. */
const SOCKET_SLACK = 3000;
/** The longest delay from there to the lines about checkpoints, which wait for the runtime. */
const MANAGER_SLACK = 60_000;

/** The time read as UTC, in the year that brings it nearest to `near`. NaN if there is none. */
function instantOf(time: string | null, near: number): number {
  const year = new Date(near).getUTCFullYear();
  const instants = [year, year - 1, year + 1].map((each) => Date.parse(`${each}-${time}Z`));
  return instants.reduce((best, each) => (Math.abs(each - near) < Math.abs(best - near) ? each : best));
}

/** Zero where either time is unknown. */
export function compareTimes(a: string | null, b: string | null): number {
  const second = Date.parse(`2004-${b}Z`);
  return instantOf(a, second) - second || 0;
}

/** The start that made the socket at `startedAt`, and how far the log's clock is ahead of UTC. */
export function matchStart(
  starts: KubeletStart[],
  startedAt: string,
): { start: KubeletStart; zone: number } | undefined {
  const socket = Date.parse(startedAt);
  return starts
    .map((start) => {
      const ahead = instantOf(start.time, socket) - socket;
      const zone = Math.round(ahead / ZONE_STEP) * ZONE_STEP;
      return { start, zone, miss: Math.abs(ahead - zone) };
    })
    .filter(
      ({ start, zone, miss }) =>
        Math.abs(zone) <= FARTHEST_ZONE && miss <= (start.isSeen ? SOCKET_SLACK : MANAGER_SLACK),
    )
    .sort((a, b) => Number(a.zone !== 0) - Number(b.zone !== 0) || a.miss - b.miss)[0];
}

/**
 * The starts after `since`, up to the start at `startedAt`. Without `since`, only the latter. Without `startedAt`, the
 * last start in the log.
 */
export function startsInQuestion(
  starts: KubeletStart[],
  startedAt: string | null,
  since: string | null = null,
): KubeletStart[] {
  if (startedAt === null) return starts.slice(-1);
  const match = matchStart(starts, startedAt);
  if (!match) return [];
  if (since === null) return [match.start];
  const from = Date.parse(since);
  return starts
    .slice(0, starts.indexOf(match.start) + 1)
    .filter(({ time }) => instantOf(time, from) - match.zone > from);
}

/** The checkpoint errors that made the kubelet exit. It keeps running without a device checkpoint. */
export function refusedCheckpoints(start: KubeletStart | undefined): CheckpointEvent[] {
  return (start?.events ?? []).flatMap((each) =>
    each.event === 'checkpoint' && each.kind !== 'devices' && each.problem !== 'missing' ? each : [],
  );
}

/** Turns the log's times into UTC. It gives null where the log's time zone is unknown. */
export function logClock(starts: KubeletStart[], startedAt: string | null): (time: string | null) => string | null {
  const zone = startedAt === null ? undefined : matchStart(starts, startedAt)?.zone;
  return (time: string | null): string | null =>
    zone === undefined ? null : new Date(instantOf(time, msOf(startedAt)) - zone).toJSON();
}
