// The pods that the kubelet rejected, by its own log. A pod's status can say so late, or never.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import type { World } from './actions.ts';

/**
 * Before 1.31 the kubelet has no line for a rejection. With this setting it logs each Event that it makes, and a
 * rejection is one. podres is given the log without those lines.
 */
export const LOG_EVENTS = { logging: { vmodule: [{ filePattern: 'event', verbosity: 3 }] } };

const EVENT_LINES = /^I.* event\.go:\d+\] .*\n(?:[\t ].*\n)*/gm;
const POD_WARNING =
  /^I(\d\d)(\d\d) (\S+) .*"Event occurred" object="default\/([^"]+)".* kind="Pod".* type="Warning" reason="(\w[^"]*)" message=(.*)/;
const REJECTION = /Admission|^OutOf|Affinity|Alignment/;

export interface Rejection {
  at: number;
  pod: string;
  reason: string;
  message: string;
}

/** Whole lines only. */
function logFrom({ lab }: World, offset: number): string {
  const file = openSync(lab.kubeletLog, 'r');
  const bytes = Buffer.alloc(fstatSync(file).size - offset);
  readSync(file, bytes, { position: offset });
  closeSync(file);
  return bytes.toString('utf8', 0, bytes.lastIndexOf('\n') + 1);
}

/** As a user would have it, back to the previous kubelet's start. That is as far as podres reads a journal. */
export function usersLog(world: World): string {
  return logFrom(world, world.logOffsets.at(-2) ?? 0).replace(EVENT_LINES, '');
}

/** No step has more than one restart, so the log of the last two kubelets is enough. */
export function rejectionsSince(world: World, time: number): Rejection[] {
  return rejectionsIn(logFrom(world, world.logOffsets.at(-2) ?? 0)).filter(({ at }) => at > time);
}

/** The lab's time zone is UTC. */
export function rejectionsIn(log: string, year = new Date().getUTCFullYear()): Rejection[] {
  return (log.match(EVENT_LINES) ?? []).flatMap((line) => {
    const [, month, day, time, pod = '', reason = '', message = ''] = POD_WARNING.exec(line) ?? [];
    return REJECTION.test(reason) ? [{ at: Date.parse(`${year}-${month}-${day}T${time}Z`), pod, reason, message }] : [];
  });
}
