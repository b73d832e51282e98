// Finds this kubelet's container runtime and reads its containers. Only the needed fields of each reply are kept.

import pMap from 'p-map';
import { asCpuset, detailsOf, NO_DETAILS, runtimeNameOf } from '../../../../evidence/runtime/info.ts';
import { newRuntime, sharesAPod } from '../../../../evidence/runtime/runtime.ts';
import { msOf } from '../../../../model/clock.ts';
import { keyOf, oncePer, sortedText, unique } from '../../../../model/collections.ts';
import { parseCpuSet } from '../../../../model/cpu-set.ts';
import { podOfHolder } from '../../../../model/finding.ts';
import { asSentence, someOf } from '../../../../model/phrases.ts';
import { podLabel, shortContainerId } from '../../../../model/pod.ts';
import type { Runtime, RuntimeContainer, RuntimePod } from '../../../../model/schema/runtime.ts';
import type { Snapshot } from '../../../../model/schema/snapshot.ts';
import { inOneLine, Trouble } from '../../../../model/trouble.ts';
import { asTrouble } from '../../../source.ts';
import { CALLS_AT_ONCE } from '../../connection.ts';
import { type Collect, type Host, hasName } from '../../host.ts';
import { type Cri, dialRuntime, NAME_THE_RUNTIME } from './client.ts';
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
  return { ...container, cpuset: verbose ? detailsOf(container.state, infoIn(verbose)).cpuset : cpuset };
}

/** A container's devices never change, but its CPUs do. They are read again if it is pinned or runs on pinned CPUs. */
function cpusMatterIn({ pods }: Snapshot): (container: RuntimeContainer) => boolean {
  const pinned = pods.flatMap((pod) =>
    pod.containers.flatMap(({ name, cpuIds }) => (cpuIds.length > 0 ? [{ pod, name, cpuIds }] : [])),
  );
  const names = new Set(pinned.map(({ pod, name }) => keyOf(pod.namespace, pod.name, name)));
  const cpus = new Set(pinned.flatMap(({ cpuIds }) => cpuIds));
  // Cached, because nearly all containers have the same shared cpuset.
  const overlaps = oncePer((cpuset: string) => parseCpuSet(cpuset).some((id) => cpus.has(id)));
  return ({ namespace, pod, name, state, cpuset }: RuntimeContainer): boolean => {
    if (state !== 'running' || cpuset === null || pinned.length === 0) return false;
    return overlaps(cpuset) || names.has(keyOf(namespace, pod, name));
  };
}

/** List was read first, so a container that has started since is recorded as not yet started. */
function asOfListTime(container: RuntimeContainer, { capturedAt }: Snapshot, now: number): RuntimeContainer {
  const startedAt = msOf(container.startedAt);
  const isNewer = container.state === 'running' && startedAt > msOf(capturedAt) && startedAt <= now;
  return isNewer ? { ...container, state: 'created', startedAt: null, ...NO_DETAILS } : container;
}

function unreadReason(containers: RuntimeContainer[], cause: Trouble | null | undefined): string {
  const names = someOf(
    sortedText(containers.map((each) => `${podLabel(podOfHolder(each))} (container ${each.name})`)),
    3,
  );
  return asSentence(`The container runtime gave no status of ${names}${cause ? `: ${inOneLine(cause)}` : ''}`);
}

export function runtimeCollector(host: Host, onFound?: (socket: string) => void): Collect<Runtime> {
  let accepted: string | null = null;
  let name: Runtime['name'] = null;
  /** The containers whose status has been read. */
  const seen = new Map<string, RuntimeContainer>();

  async function probe(socket: string, cri: Cri, snapshot: Snapshot): Promise<Found> {
    const pods = podsBySandbox(await cri.sandboxes());
    if (socket === accepted || runsPodsOf([...pods.values()], snapshot, host)) return { socket, cri, pods };
    throw new Trouble(`${socket} has none of this kubelet's pods`, NAME_THE_RUNTIME);
  }

  /** Null where the runtime has no status of it. */
  async function askAbout(cri: Cri, listed: RuntimeContainer): Promise<RuntimeContainer | null> {
    const reply = await cri.status(listed.id, listed.state === 'running');
    if (!reply?.status) return null;
    const info = infoIn(reply);
    name ??= runtimeNameOf(info);
    return withStatus(listed, reply.status, info);
  }

  /** If one status call fails, that container keeps what is known of it, and the others are still read. */
  async function withStatuses(
    cri: Cri,
    all: RuntimeContainer[],
    snapshot: Snapshot,
    leftOut: LeftOut,
  ): Promise<RuntimeContainer[]> {
    const cpusMatter = cpusMatterIn(snapshot);
    const failures = new Map<string, Trouble | null>();
    const readStatus = async (listed: RuntimeContainer): Promise<RuntimeContainer> => {
      const earlier = seen.get(listed.id);
      const known = earlier?.state === listed.state ? earlier : null;
      if (known && !cpusMatter(known)) return known;
      const container = await (known ? withFreshCpuset(cri, known) : askAbout(cri, listed)).catch(asTrouble);
      if (container === null || container instanceof Trouble) {
        failures.set(listed.id, container);
        return known ? { ...known, cpuset: null } : listed;
      }
      // Cached at once, so that a runtime too slow for one poll is read over several.
      seen.set(listed.id, container);
      return container;
    };
    const containers = await pMap(all, readStatus, { concurrency: CALLS_AT_ONCE });
    const listedIds = new Set(all.map(({ id }) => id));
    for (const id of seen.keys()) if (!listedIds.has(id)) seen.delete(id);

    // A container without a status was removed in the meantime, unless it is still listed.
    const again = [...failures.values()].includes(null) ? await cri.containers().catch(() => null) : null;
    const remaining = again ? new Set(again.map(({ id }) => id)) : listedIds;
    const present = containers.filter(({ id }) => remaining.has(id) || !failures.has(id));
    const unread = present.filter(({ id, state }) => state === 'running' && failures.has(id));
    if (unread.length > 0) leftOut(unreadReason(unread, unread.map(({ id }) => failures.get(id)).find(Boolean)));
    return present;
  }

  async function read({ socket, cri, pods }: Found, snapshot: Snapshot, leftOut: LeftOut): Promise<Runtime> {
    // A runtime without pods proves nothing: it may be an idle one beside the kubelet's own.
    if (pods.size > 0) accepted = socket;
    const strays: string[] = [];
    const listed = (await cri.containers()).flatMap((each) => {
      const pod = pods.get(each.podSandboxId) ?? (isListedRunning(each) ? podByLabels(each) : null);
      if (pod) pods.set(each.podSandboxId, pod);
      else if (isListedRunning(each)) strays.push(shortContainerId(each.id));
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
      containers: containers.map((container) => asOfListTime(container, snapshot, now)),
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

/** A node can have two runtimes, such as k3s beside Docker. */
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
  const present = paths.filter((path) => hasName(files, path));
  return unique(present.map((path) => files.locate(path)));
}

function runsPodsOf(pods: RuntimePod[], snapshot: Snapshot, host: Host): boolean {
  if (sharesAPod(pods, snapshot)) return true;
  // The kubelet keeps a directory for a pod until its containers are gone, also for a pod that it no longer lists.
  const directories = new Set(host.kubeletFiles?.names('/pods'));
  if (pods.some(({ uid }) => directories.has(uid))) return true;
  return snapshot.pods.length === 0 && (pods.length === 0 || host.runtimeSocket !== null);
}
