// The stand-in runtime: the Container Runtime Interface, answered from the books in containers.ts.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { status } from '@grpc/grpc-js';
import {
  type Container,
  ContainerState,
  containers,
  type Entry,
  exitContainer,
  forgetEverything,
  KILLED,
  nowInNanoseconds,
  powerOff,
  type Resources,
  removeSandbox,
  type Sandbox,
  SandboxState,
  sandboxes,
  startContainer,
  stopSandbox,
} from './containers.ts';
import { offerExec, serveExec } from './exec.ts';
import { loadService, serve, underVersion } from './grpc.ts';
import type { Runtime } from './runtime.ts';
import { KUBELET_ROOT, RUNTIME_SOCKET } from './settings.ts';
import { verboseInfo } from './verbose-info.ts';

type Id = { id: string };
type SandboxConfig = Pick<Sandbox, 'labels' | 'logDir'>;
type ContainerConfig = Omit<Container, 'id' | 'state' | 'createdAt' | 'imageRef' | 'pid'>;

interface Filter {
  id: string;
  sandboxId?: string;
  state: { value: number } | null;
  labels: Record<string, string>;
}

let sandboxCount = 0;
let lastPid = 2000;

const handlers = {
  Version: () => ({ version: '0.1.0', name: 'containerd', runtimeVersion: '1.7.0+stand-in', apiVersion: 'v1' }),
  Status: () => ({ status: { conditions: ['RuntimeReady', 'NetworkReady'].map((type) => ({ type, ok: true })) } }),

  RunPodSandbox: runSandbox,
  StopPodSandbox: ({ id }: Id) => stopSandbox(id),
  RemovePodSandbox: ({ id }: Id) => removeSandbox(id),
  PodSandboxStatus: ({ id }: Id) => ({ status: find(sandboxes, id) }),
  ListPodSandbox: ({ filter }: { filter: Filter | null }) => ({ items: select(sandboxes, filter) }),

  CreateContainer: createContainer,
  StartContainer: ({ id }: Id) => startContainer(find(containers, id)),
  StopContainer: stopContainer,
  RemoveContainer: ({ id }: Id) => void containers.delete(id),
  ContainerStatus: containerStatus,
  ListContainers: ({ filter }: { filter: Filter | null }) => ({ items: select(containers, filter) }),
  UpdateContainerResources: updateResources,
  Exec: exec,

  // Every image is already here.
  ImageStatus: ({ image }: { image: Id }) => ({ image: { id: image.id, size: 1 } }),
  PullImage: ({ image }: { image: Id }) => image,
  ImageFsInfo: () => ({
    items: [
      { timestamp: nowInNanoseconds(), mountpoint: { id: KUBELET_ROOT }, bytes: { value: 1 }, inodes: { value: 1 } },
    ],
  }),
};

export const standIn: Runtime = {
  async start() {
    serveExec();
    const current = [loadService('cri', 'runtime.v1.RuntimeService'), loadService('cri', 'runtime.v1.ImageService')];
    const old = current.map((service) => underVersion(service, 'v1alpha2'));
    await serve(RUNTIME_SOCKET, [...current, ...old], handlers);
  },
  list: async () => [...containers.values()],
  async lookInside(id) {
    const container = find(containers, id);
    const { cpus, mems } = container.linux.resources;
    return {
      env: envOf(container),
      paths: pathsOf(container),
      cdi: container.cdiDevices.map(({ id }) => id),
      cpus,
      mems,
    };
  },
  async statusOf(id) {
    const container = find(containers, id);
    return { ...container, env: envOf(container), paths: pathsOf(container) };
  },
  exit: async (id, code) => exitContainer(find(containers, id), code),
  powerOff: async () => powerOff(),
  forgetEverything: async () => forgetEverything(),
};

function runSandbox({ config }: { config: SandboxConfig }): Id {
  const id = newId();
  const network = { ip: `192.0.2.${2 + (sandboxCount++ % 250)}` };
  sandboxes.set(id, { ...config, id, network, state: SandboxState.ready, createdAt: nowInNanoseconds() });
  return { id };
}

function createContainer({ sandboxId, config }: { sandboxId: string; config: ContainerConfig }): Id {
  const id = newId();
  containers.set(id, {
    ...config,
    id,
    sandboxId,
    imageRef: config.image.id,
    logPath: join(find(sandboxes, sandboxId).logDir, config.logPath),
    linux: { ...config.linux, resources: config.linux.resources ?? { cpus: '', mems: '' } },
    pid: ++lastPid,
    state: ContainerState.created,
    createdAt: nowInNanoseconds(),
  });
  return { id };
}

/** As PID 1 of a real container, `sleep` ignores SIGTERM and lasts to the end of its grace period. */
async function stopContainer({ id, seconds }: Id & { seconds: number }): Promise<void> {
  const container = find(containers, id);
  const end = container.command[0] === 'sleep' ? performance.now() + seconds * 1000 : 0;
  while (container.state === ContainerState.running && performance.now() < end) await sleep(100);
  exitContainer(container, KILLED);
}

function containerStatus({ id, verbose }: Id & { verbose: boolean }): object {
  const container = find(containers, id);
  return { status: container, info: verbose ? { info: JSON.stringify(verboseInfo(container)) } : {} };
}

/** Old kubelets pin CPUs this way, not when they create the container. An empty field means no change. */
function updateResources({ id, resources }: Id & { resources: Resources | null }): void {
  const current = find(containers, id).linux.resources;
  current.cpus = resources?.cpus || current.cpus;
  current.mems = resources?.mems || current.mems;
}

function exec({ id, argv, stdin }: Id & { argv: string[]; stdin: boolean }): { url: string } {
  return { url: offerExec({ argv, stdin, env: envOf(find(containers, id)) }) };
}

function envOf({ envs }: Container): Record<string, string> {
  return Object.fromEntries(envs.map(({ key, value }) => [key, value]));
}

function pathsOf({ devices, mounts }: Container): string[] {
  return [...devices, ...mounts].map(({ containerPath }) => containerPath);
}

function newId(): string {
  return randomBytes(32).toString('hex');
}

function find<Item>(table: Map<string, Item>, id: string): Item {
  const item = table.get(id);
  if (!item) throw Object.assign(new Error(`${id} not found`), { code: status.NOT_FOUND });
  return item;
}

function select(table: Map<string, Entry>, filter: Filter | null): Entry[] {
  return [...table.values()].filter((entry) => !filter || matches(entry, filter));
}

function matches(entry: Entry, filter: Filter): boolean {
  if (filter.id && filter.id !== entry.id) return false;
  if (filter.sandboxId && filter.sandboxId !== entry.sandboxId) return false;
  if (filter.state && filter.state.value !== entry.state) return false;
  return Object.entries(filter.labels).every(([key, value]) => entry.labels[key] === value);
}
