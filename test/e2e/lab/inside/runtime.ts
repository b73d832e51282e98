// The Container Runtime Interface, answered from the books in containers.ts.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { status } from '@grpc/grpc-js';
import {
  type Container,
  ContainerState,
  containers,
  type Entry,
  exitContainer,
  KILLED,
  nowInNanoseconds,
  type Resources,
  removeSandbox,
  type Sandbox,
  SandboxState,
  sandboxes,
  startContainer,
  stopSandbox,
} from './containers.ts';
import { offerExec } from './exec.ts';
import { loadService, serve, underVersion } from './grpc.ts';
import { KUBELET_ROOT, RUNTIME_SOCKET } from './settings.ts';

type Id = { id: string };
type SandboxConfig = Pick<Sandbox, 'labels' | 'logDir'>;
type ContainerConfig = Pick<Container, 'labels' | 'image' | 'command' | 'envs' | 'cdiDevices' | 'logPath'> & {
  linux: { resources: Resources | null } | null;
};

interface Filter {
  id: string;
  sandboxId?: string;
  state: { value: number } | null;
  labels: Record<string, string>;
}

let sandboxCount = 0;

const handlers = {
  Version: () => ({ version: '0.1.0', name: 'lab', runtimeVersion: '0.1.0', apiVersion: '0.1.0' }),
  Status: () => ({ status: { conditions: ['RuntimeReady', 'NetworkReady'].map((type) => ({ type, ok: true })) } }),

  RunPodSandbox: runSandbox,
  StopPodSandbox: ({ id }: Id) => stopSandbox(id),
  RemovePodSandbox: ({ id }: Id) => removeSandbox(id),
  PodSandboxStatus: ({ id }: Id) => ({ status: find(sandboxes, id) }),
  ListPodSandbox: ({ filter }: { filter: Filter | null }) => ({ items: select(sandboxes, filter) }),

  CreateContainer: createContainer,
  StartContainer: ({ id }: Id) => startContainer(find(containers, id)),
  StopContainer: ({ id }: Id) => exitContainer(find(containers, id), KILLED),
  RemoveContainer: ({ id }: Id) => void containers.delete(id),
  ContainerStatus: ({ id }: Id) => ({ status: find(containers, id) }),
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

export async function serveRuntime(): Promise<void> {
  const current = [loadService('cri', 'runtime.v1.RuntimeService'), loadService('cri', 'runtime.v1.ImageService')];
  const old = current.map((service) => underVersion(service, 'v1alpha2'));
  await serve(RUNTIME_SOCKET, [...current, ...old], handlers);
}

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
    resources: config.linux?.resources ?? { cpus: '', mems: '' },
    state: ContainerState.created,
    createdAt: nowInNanoseconds(),
  });
  return { id };
}

/** Old kubelets pin CPUs this way, not when they create the container. An empty field means no change. */
function updateResources({ id, resources }: Id & { resources: Resources | null }): void {
  const current = find(containers, id).resources;
  current.cpus = resources?.cpus || current.cpus;
  current.mems = resources?.mems || current.mems;
}

function exec({ id, argv, stdin }: Id & { argv: string[]; stdin: boolean }): { url: string } {
  const env = Object.fromEntries(find(containers, id).envs.map(({ key, value }) => [key, value]));
  return { url: offerExec({ argv, stdin, env }) };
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
