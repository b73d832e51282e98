// Asks the runtime of a live node. Each answer is reduced as it arrives.
import pMap from 'p-map';
import * as v from 'valibot';
import { asCpuset, type Details, detailsOf, infoSchema, NO_DETAILS } from '../../../../evidence/runtime/info.ts';
import { newRuntime } from '../../../../evidence/runtime/runtime.ts';
import type { ListedContainer, Sandbox, Status } from '../../../../formats/wire/cri.ts';
import { indexBy, keyOf } from '../../../../model/collections.ts';
import { parseCpuSet } from '../../../../model/cpu-set.ts';
import {
  RUNTIME_STATES,
  type Runtime,
  type RuntimeContainer,
  type RuntimePod,
} from '../../../../model/schema/runtime.ts';
import type { Snapshot } from '../../../../model/schema/snapshot.ts';
import { Trouble } from '../../../../model/trouble.ts';
import type { Collect, Host } from '../../host.ts';
import { type Cri, dialRuntime } from './client.ts';
import { runsPodsOf, runtimeSockets } from './discovery.ts';

/** The runtime also has the kubelet to serve. */
export const CALLS_AT_ONCE = 32;

const INFO_TEXT = v.pipe(v.string(), v.parseJson(), infoSchema);

interface Found {
  socket: string;
  cri: Cri;
  /** By the ID of the sandbox. */
  pods: Map<string, RuntimePod>;
}

function timeOf(nanoseconds: number): string | null {
  return nanoseconds > 0 ? new Date(nanoseconds / 1e6).toISOString() : null;
}

function stateOf({ state }: { state: number }): RuntimeContainer['state'] {
  return RUNTIME_STATES[state] ?? 'unknown';
}

function podsOf(sandboxes: Sandbox[]): Found['pods'] {
  return new Map(
    sandboxes.flatMap(({ id, metadata, state, createdAt }) =>
      metadata ? [[id, { ...metadata, isReady: state === 0, createdAt: timeOf(createdAt) }] as const] : [],
    ),
  );
}

/** The CRI promises nothing of `info`, so one that cannot be read tells no devices. */
function detailsIn({ status, info }: Status): Details {
  const parsed = v.safeParse(INFO_TEXT, info.find(({ key }) => key === 'info')?.value);
  return detailsOf(parsed.success ? parsed.output : {}, status?.resources?.linux?.cpusetCpus);
}

async function askAbout(cri: Cri, listed: ListedContainer, pod: RuntimePod): Promise<RuntimeContainer | null> {
  const reply = await cri.status(listed.id, stateOf(listed) === 'running');
  if (!reply?.status) return null;
  const { startedAt, finishedAt, exitCode } = reply.status;
  // It runs only if both answers say so: then all that run did so at one moment.
  const state = stateOf(listed) === 'running' ? stateOf(reply.status) : stateOf(listed);
  return {
    id: listed.id,
    namespace: pod.namespace,
    pod: pod.name,
    uid: pod.uid,
    name: listed.metadata?.name ?? '',
    state,
    attempt: listed.metadata?.attempt ?? 0,
    startedAt: timeOf(startedAt),
    finishedAt: timeOf(finishedAt),
    exitCode: state === 'exited' ? exitCode : null,
    ...(state === 'running' ? detailsIn(reply) : NO_DETAILS),
  };
}

async function withFreshCpuset(cri: Cri, container: RuntimeContainer): Promise<RuntimeContainer | null> {
  const reply = await cri.status(container.id, false);
  if (!reply) return null;
  // Before 1.6.9, containerd has the cpuset only in the verbose answer.
  const cpuset = asCpuset(reply.status?.resources?.linux?.cpusetCpus);
  const verbose = cpuset === null ? await cri.status(container.id, true) : null;
  return { ...container, cpuset: verbose ? detailsIn(verbose).cpuset : cpuset };
}

/** A container's devices never change, but its CPUs do. They matter where it is pinned, or is on another's CPUs. */
function cpusMatterIn({ pods }: Snapshot): (container: RuntimeContainer) => boolean {
  const pinned = pods.flatMap((pod) =>
    pod.containers.flatMap(({ name, cpuIds }) => (cpuIds.length > 0 ? [{ pod, name, cpuIds }] : [])),
  );
  const names = new Set(pinned.map(({ pod, name }) => keyOf(pod.namespace, pod.name, name)));
  const cpus = new Set(pinned.flatMap(({ cpuIds }) => cpuIds));
  // Nearly all containers have the one shared pool.
  const overlaps = new Map<string, boolean>();
  return ({ namespace, pod, name, cpuset }: RuntimeContainer): boolean => {
    if (cpuset === null || pinned.length === 0) return false;
    const overlap = overlaps.get(cpuset) ?? parseCpuSet(cpuset).some((id) => cpus.has(id));
    overlaps.set(cpuset, overlap);
    return overlap || names.has(keyOf(namespace, pod, name));
  };
}

/** List was read first, and cannot know a container that has started since. */
function asAtList(container: RuntimeContainer, { capturedAt }: Snapshot, now: number): RuntimeContainer {
  const startedAt = Date.parse(container.startedAt ?? '');
  const isNewer = container.state === 'running' && startedAt > Date.parse(capturedAt ?? '') && startedAt <= now;
  return isNewer ? { ...container, state: 'created', startedAt: null, ...NO_DETAILS } : container;
}

export function runtimeCollector(host: Host): Collect<Runtime> {
  let accepted: string | null = null;
  let seen = new Map<string, RuntimeContainer>();

  async function probe(socket: string, cri: Cri, snapshot: Snapshot): Promise<Found> {
    const pods = podsOf(await cri.sandboxes());
    if (socket === accepted || runsPodsOf([...pods.values()], snapshot, host)) return { socket, cri, pods };
    throw new Trouble(
      `${socket} has none of this kubelet's pods`,
      "Name the socket of the kubelet's runtime with --runtime-endpoint.",
    );
  }

  async function read({ socket, cri, pods }: Found, snapshot: Snapshot): Promise<Runtime> {
    // An idle runtime beside the kubelet's own also has no pods.
    if (pods.size > 0) accepted = socket;
    const cpusMatter = cpusMatterIn(snapshot);
    const look = (listed: ListedContainer): Promise<RuntimeContainer | null> | RuntimeContainer | null => {
      const pod = pods.get(listed.podSandboxId);
      const known = seen.get(listed.id);
      if (known?.state !== stateOf(listed)) return pod ? askAbout(cri, listed, pod) : null;
      return cpusMatter(known) ? withFreshCpuset(cri, known) : known;
    };
    const remember = async (listed: ListedContainer): Promise<RuntimeContainer[]> => {
      const container = await look(listed);
      // Kept at once, so that a runtime too slow for one look is read over several.
      if (container) seen.set(container.id, container);
      return container ? [container] : [];
    };
    const containers = (await pMap(await cri.containers(), remember, { concurrency: CALLS_AT_ONCE })).flat();
    seen = indexBy(containers, ({ id }) => id);
    const now = host.clock.now();
    return newRuntime({
      isWhole: true,
      pods: [...pods.values()],
      containers: containers.map((container) => asAtList(container, snapshot, now)),
    });
  }

  return async (snapshot: Snapshot): Promise<Runtime | null> => {
    const sockets = accepted === null ? runtimeSockets(host) : [accepted];
    if (sockets.length === 0) return null;
    const dialled: Cri[] = [];
    try {
      // All at once, so that a runtime that hangs does not hide the right one.
      const probes = sockets.map(async (socket) => {
        const cri = dialRuntime(socket, host);
        dialled.push(cri);
        return probe(socket, cri, snapshot);
      });
      const found = await Promise.any(probes).catch(({ errors }: AggregateError) => Promise.reject(errors[0]));
      return await read(found, snapshot);
    } finally {
      for (const cri of dialled) cri.close();
    }
  };
}
