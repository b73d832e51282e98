// Asks the runtime of a live node. Each answer is reduced as it arrives.

import { posix } from 'node:path';
import pMap from 'p-map';
import { asCpuset, detailsOf, NO_DETAILS, runtimeNameOf } from '../../../../evidence/runtime/info.ts';
import { newRuntime, sharesAPod } from '../../../../evidence/runtime/runtime.ts';
import { keyOf, sortedText, unique } from '../../../../model/collections.ts';
import { parseCpuSet } from '../../../../model/cpu-set.ts';
import { asSentence, someOf } from '../../../../model/phrases.ts';
import { podLabel, podOf } from '../../../../model/pod.ts';
import type { Runtime, RuntimeContainer, RuntimePod } from '../../../../model/schema/runtime.ts';
import type { Snapshot } from '../../../../model/schema/snapshot.ts';
import { Interrupted, inOneLine, Trouble } from '../../../../model/trouble.ts';
import { CALLS_AT_ONCE } from '../../connection.ts';
import type { Collect, Host } from '../../host.ts';
import { type Cri, dialRuntime } from './client.ts';
import { asListed, infoIn, isListedRunning, podByLabels, podsBySandbox, withStatus } from './containers.ts';

type LeftOut = Parameters<Collect<Runtime>>[1];

interface Found {
  socket: string;
  cri: Cri;
  /** By the ID of the sandbox. */
  pods: Map<string, RuntimePod>;
}

async function withFreshCpuset(cri: Cri, container: RuntimeContainer): Promise<RuntimeContainer | null> {
  const reply = await cri.status(container.id, false);
  if (!reply) return null;
  // Before 1.6.9, containerd has the cpuset only in the verbose answer.
  const cpuset = asCpuset(reply.status?.resources?.linux?.cpusetCpus);
  const verbose = cpuset === null ? await cri.status(container.id, true) : null;
  return { ...container, cpuset: verbose ? detailsOf(infoIn(verbose), null).cpuset : cpuset };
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

function unreadReason(containers: RuntimeContainer[], cause: Trouble | null | undefined): string {
  const names = someOf(sortedText(containers.map((each) => `${podLabel(podOf(each))} (container ${each.name})`)), 3);
  return asSentence(`The container runtime gave no status of ${names}${cause ? `: ${inOneLine(cause)}` : ''}`);
}

export function runtimeCollector(host: Host, onFound?: (socket: string) => void): Collect<Runtime> {
  let accepted: string | null = null;
  let name: Runtime['name'] = null;
  /** The containers that the runtime has given the status of. */
  const seen = new Map<string, RuntimeContainer>();

  async function probe(socket: string, cri: Cri, snapshot: Snapshot): Promise<Found> {
    const pods = podsBySandbox(await cri.sandboxes());
    if (socket === accepted || runsPodsOf([...pods.values()], snapshot, host)) return { socket, cri, pods };
    throw new Trouble(
      `${socket} has none of this kubelet's pods`,
      "Name the socket of the kubelet's runtime with --runtime-endpoint.",
    );
  }

  /** Null where the runtime has no status of it. */
  async function askAbout(cri: Cri, listed: RuntimeContainer): Promise<RuntimeContainer | null> {
    const reply = await cri.status(listed.id, listed.state === 'running');
    if (!reply?.status) return null;
    const info = infoIn(reply);
    name ??= runtimeNameOf(info);
    return withStatus(listed, reply.status, info);
  }

  /** A container whose status fails takes no other with it: it stays, with what is known of it. */
  async function withStatuses(
    cri: Cri,
    all: RuntimeContainer[],
    snapshot: Snapshot,
    leftOut: LeftOut,
  ): Promise<RuntimeContainer[]> {
    const cpusMatter = cpusMatterIn(snapshot);
    const failures = new Map<string, Trouble | null>();
    const look = async (listed: RuntimeContainer): Promise<RuntimeContainer> => {
      const earlier = seen.get(listed.id);
      const known = earlier?.state === listed.state ? earlier : null;
      if (known && !cpusMatter(known)) return known;
      const container = await (known ? withFreshCpuset(cri, known) : askAbout(cri, listed)).catch((error: unknown) => {
        if (!(error instanceof Trouble) || error instanceof Interrupted) throw error;
        return error;
      });
      if (container === null || container instanceof Trouble) {
        failures.set(listed.id, container);
        return known ? { ...known, cpuset: null } : listed;
      }
      // Kept at once, so that a runtime too slow for one look is read over several.
      seen.set(listed.id, container);
      return container;
    };
    const containers = await pMap(all, look, { concurrency: CALLS_AT_ONCE });
    const listedIds = new Set(all.map(({ id }) => id));
    for (const id of seen.keys()) if (!listedIds.has(id)) seen.delete(id);

    // One that has no status was removed in between, unless it is still listed.
    const again = [...failures.values()].includes(null) ? await cri.containers().catch(() => null) : null;
    const remaining = again ? new Set(again.map(({ id }) => id)) : listedIds;
    const present = containers.filter(({ id }) => remaining.has(id) || !failures.has(id));
    const unread = present.filter(({ id, state }) => state === 'running' && failures.has(id));
    if (unread.length > 0) leftOut(unreadReason(unread, unread.map(({ id }) => failures.get(id)).find(Boolean)));
    return present;
  }

  async function read({ socket, cri, pods }: Found, snapshot: Snapshot, leftOut: LeftOut): Promise<Runtime> {
    // An idle runtime beside the kubelet's own also has no pods.
    if (pods.size > 0) accepted = socket;
    const strays: string[] = [];
    const listed = (await cri.containers()).flatMap((each) => {
      const pod = pods.get(each.podSandboxId) ?? (isListedRunning(each) ? podByLabels(each) : null);
      if (pod) pods.set(each.podSandboxId, pod);
      else if (isListedRunning(each)) strays.push(each.id.slice(0, 13));
      return pod ? asListed(each, pod) : [];
    });
    if (strays.length > 0)
      leftOut(`The container runtime names no pod for the running container ${someOf(strays, 3)}.`);
    const containers = await withStatuses(cri, listed, snapshot, leftOut);
    const now = host.clock.now();
    return newRuntime({
      name,
      isWhole: strays.length === 0,
      pods: [...pods.values()],
      containers: containers.map((container) => asAtList(container, snapshot, now)),
    });
  }

  return async (snapshot: Snapshot, leftOut: LeftOut): Promise<Runtime | null> => {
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
      onFound?.(found.socket);
      return await read(found, snapshot, leftOut);
    } finally {
      for (const cri of dialled) cri.close();
    }
  };
}

// Which runtime is this kubelet's. A node can have two, such as k3s beside Docker.

const SOCKETS = [
  '/run/containerd/containerd.sock',
  '/run/k3s/containerd/containerd.sock',
  '/run/k0s/containerd.sock',
  '/var/snap/microk8s/common/run/containerd.sock',
  '/run/crio/crio.sock',
  '/run/cri-dockerd.sock',
  '/run/k3s/cri-dockerd/cri-dockerd.sock',
  '/run/dockershim.sock',
];

function runtimeSockets({ runtimeSocket, files }: Host): string[] {
  if (runtimeSocket !== null) return [runtimeSocket];
  if (files === null) return [];
  // /var/run is a link to /run on a node, but a pod may have only one of them mounted.
  const paths = SOCKETS.flatMap((path) => (path.startsWith('/run/') ? [path, `/var${path}`] : [path]));
  const present = paths.filter((path) => files.names(posix.dirname(path)).includes(posix.basename(path)));
  return unique(present.map((path) => files.locate(path)));
}

function runsPodsOf(pods: RuntimePod[], snapshot: Snapshot, host: Host): boolean {
  if (sharesAPod(pods, snapshot)) return true;
  // The kubelet keeps a directory for a pod until its containers are gone, also for a pod that it no longer lists.
  const directories = new Set(host.kubeletFiles?.names('/pods'));
  if (pods.some(({ uid }) => directories.has(uid))) return true;
  return snapshot.pods.length === 0 && (pods.length === 0 || host.runtimeSocket !== null);
}
