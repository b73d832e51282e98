// Samples the runtime all the while, and keeps what it said of every container since the last `reset()`.
import { setTimeout as sleep } from 'node:timers/promises';
import { ContainerState } from './containers.ts';
import { devicesMarkedBy, identityOf, type RunningContainer, runtime } from './runtime.ts';

const POLL_MS = 100;

/** Times are the runtime's own, in milliseconds since 1970. */
export interface ContainerRun extends RunningContainer {
  /** The IDs of the exclusive devices in its spec, DRA devices included. */
  devices: string[];
  startedAt: number;
  /** Null while it runs. */
  finishedAt: number | null;
  exitCode: number | null;
}

export interface Sharing {
  device: string;
  /** Two names, sorted. They are equal where a pod was recreated under its name. */
  pods: string[];
  from: number;
  /** Null while both run. */
  to: number | null;
}

const runs = new Map<string, ContainerRun>();
let sampling = Promise.resolve();

export async function followContainers(): Promise<never> {
  while (true) {
    await sample();
    await sleep(POLL_MS);
  }
}

/** As last sampled. */
export function runningContainerOf(podPrefix: string): string | undefined {
  return [...runs.values()].findLast(({ pod, finishedAt }) => finishedAt === null && pod.startsWith(podPrefix))?.id;
}

export async function forgetContainers(): Promise<void> {
  await sample();
  runs.clear();
}

export async function containerHistory(): Promise<ContainerRun[]> {
  await sample();
  return [...runs.values()];
}

/** Each time that a device was in running containers of two pods. The runtime's times also show an overlap between two samples. */
export async function sharedDevices(): Promise<Sharing[]> {
  const all = (await containerHistory()).sort((a, b) => a.startedAt - b.startedAt);
  const endOf = ({ finishedAt }: ContainerRun) => finishedAt ?? Number.POSITIVE_INFINITY;
  return all.flatMap((later, index) =>
    all
      .slice(0, index)
      .filter((earlier) => earlier.uid !== later.uid && endOf(earlier) > later.startedAt)
      .flatMap((earlier) => {
        const to = (endOf(earlier) < endOf(later) ? earlier : later).finishedAt;
        const pods = [earlier.pod, later.pod].sort();
        const devices = earlier.devices.filter((id) => later.devices.includes(id));
        return devices.map((device) => ({ device, pods, from: later.startedAt, to }));
      }),
  );
}

/** One at a time, so that an older answer cannot replace a newer one. */
function sample(): Promise<void> {
  sampling = sampling.then(readRuntime).catch(console.error);
  return sampling;
}

async function readRuntime(): Promise<void> {
  const entries = await runtime.list();
  for (const entry of entries) {
    const known = runs.get(entry.id);
    const hasJustEnded = known?.finishedAt === null && entry.state !== ContainerState.running;
    if (entry.state === ContainerState.created || (known && !hasJustEnded)) continue;
    // The kubelet may have removed it since.
    const status = await runtime.statusOf(entry.id).catch(() => undefined);
    if (!status?.startedAt) continue;
    runs.set(entry.id, {
      ...identityOf(entry),
      devices: devicesMarkedBy(status.env, status.paths),
      startedAt: status.startedAt / 1e6,
      finishedAt: status.finishedAt ? status.finishedAt / 1e6 : null,
      exitCode: status.finishedAt ? (status.exitCode ?? 0) : null,
    });
  }
  for (const run of runs.values()) {
    if (run.finishedAt === null && !entries.some(({ id }) => id === run.id)) run.finishedAt = Date.now();
  }
}
