// Containers as a runtime tells them, and the stand-in runtime in a host root. A pod's UID is `u` and its name.
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { readInspectOutput } from '../../src/evidence/runtime/runtime.ts';
import { type Answers, GrpcError, runtimeAnswers, serveRuntime } from '../../src/replay/stand-ins.ts';
import { viewOf } from '../../src/view/node-view.ts';
import { runtimeViewOf } from '../../src/view/runtime/devices.ts';
import { given } from './analysis.ts';
import { standIn } from './kubelet.ts';
import { allocatable, checkpoint, device } from './nodes.ts';
import { FIXTURES } from './podres.ts';

export const NVIDIA = 'nvidia.com/gpu';
export const AMD = 'amd.com/gpu';
export const CONTAINERD_SOCKET = 'run/containerd/containerd.sock';

export const uuid = (letter: string) => `GPU-${letter.repeat(8)}-1111-2222-3333-444444444444`;
export const visible = (...values: string[]) => ({ env: values.map((value) => `NVIDIA_VISIBLE_DEVICES=${value}`) });
export const holding = (resource: string, ...ids: string[]) => ({ devices: ids.map((id) => device(id, [], resource)) });
export const offer = (resource: string, ...ids: string[]) => allocatable(holding(resource, ...ids));

/** A device checkpoint with the plugins' answers alone: a pod's name, a resource, its IDs, and nodes or names. */
export function granting(...grants: [string, string, string[], string[]][]) {
  return checkpoint('devices', [], {
    grants: grants.map(([pod, resource, ids, marks]) => ({
      uid: `u${pod}`,
      container: 'main',
      resource,
      ids,
      deviceNodes: marks.filter((mark) => mark.startsWith('/')),
      deviceNames: marks.filter((mark) => !mark.startsWith('/')),
      isSameForAnyId: false,
      renamesNodes: false,
    })),
  });
}

function infoOf({ runtime = 'containerd', env = [], imageEnv = [], nodes = [], mounts = [], cdi = [], ...more }) {
  const { annotations, privileged, pid = 100, specNodes = [], specEnv = [], cgroupsPath } = more;
  const paths = nodes.map((each) => (typeof each === 'string' ? [each, each] : each));
  const runtimeSpec = {
    process: { env: [...imageEnv, ...env, ...specEnv] },
    mounts: mounts.map((destination) => ({ destination })),
    linux: { devices: [...paths.map(([path]) => path), ...specNodes].map((path) => ({ path })), cgroupsPath },
  };
  if (runtime === 'cri-dockerd') return { pid };
  if (runtime === 'cri-o') return { pid, privileged, runtimeSpec: { ...runtimeSpec, annotations } };
  const config = {
    envs: env.map((line) => ({ key: line.split('=')[0], value: line.slice(line.indexOf('=') + 1) })),
    mounts: mounts.map((path) => ({ container_path: path })),
    devices: paths.map(([path, onHost]) => ({ container_path: path, host_path: onHost })),
    CDI_devices: cdi.map((name) => ({ name })),
    annotations,
    linux: { security_context: { privileged } },
  };
  return { pid, config, runtimeSpec };
}

/** What `crictl inspect` prints of one container of a pod in `ns`. */
export function inspected(pod: string, fields = {}) {
  const { name = 'main', state = 'RUNNING', uid = `u${pod}`, id = `${uid}-${name}`, cpuset, ...more } = fields;
  const { startedAt = '2026-03-01T09:00:00.123456789Z', namespace = 'ns' } = more;
  const labels = {
    'io.kubernetes.pod.namespace': namespace,
    'io.kubernetes.pod.name': pod,
    'io.kubernetes.pod.uid': uid,
  };
  const status = { id, metadata: { name }, state: `CONTAINER_${state}`, createdAt: startedAt, startedAt, labels };
  return { status: { ...status, resources: { linux: { cpusetCpus: cpuset } } }, info: infoOf(more) };
}

/** The snapshot with a live runtime that has these containers. */
export function running(snapshot, containers: object[], evidence = {}) {
  return given(snapshot, { ...evidence, runtime: { ...readInspectOutput(containers), isWhole: true } });
}

export function answersWith(containers): Answers {
  return runtimeAnswers(containers.map((each) => ({ ...readInspectOutput(each).containers[0], info: each.info })));
}

/** `calls` has each method's name and, for a status, the container and whether it was verbose. */
export async function standInRuntime(hostRoot: string, first: Answers, path = CONTAINERD_SOCKET) {
  const socket = join(hostRoot, path);
  mkdirSync(dirname(socket), { recursive: true });
  const runtime = { socket, answers: first, calls: [] as string[] };
  const server = await serveRuntime(socket, (method, request) => {
    const { containerId, verbose } = request;
    runtime.calls.push([method.split('/')[2], containerId, verbose && 'verbose'].filter(Boolean).join(' '));
    return runtime.answers(method, request);
  });
  onTestFinished(server.stop);
  return runtime;
}

export const recording = (step: string, file: string) => join(FIXTURES, 'runtime', step, file);

export function recordedContainers(step: string) {
  return JSON.parse(readFileSync(recording(step, 'inspect.json'), 'utf8'));
}

/** A recorded step as a live node. Unless `answers` are given, the runtime has the containers of its inspect.json. */
export async function recordedNode(step: string, answers = answersWith(recordedContainers(step))) {
  const bytes = (file: string) => readFileSync(recording(step, file));
  const files = Object.fromEntries(
    ['device-plugins/kubelet_internal_checkpoint', 'cpu_manager_state']
      .map((path) => [`var/lib/kubelet/${path}`, path.split('/').at(-1)])
      .filter(([, file]) => existsSync(recording(step, file)))
      .map(([path, file]) => [path, bytes(file)]),
  );
  const kubelet = await standIn(
    (path) => {
      if (path.includes('v1alpha1') || path.endsWith('/Get')) throw new GrpcError('UNIMPLEMENTED', 'not recorded');
      return bytes(path.endsWith('/List') ? 'v1-list.bin' : 'v1-allocatable.bin');
    },
    { files },
  );
  return { ...kubelet, runtime: await standInRuntime(kubelet.hostRoot, answers) };
}

export const runtimeViewIn = (snapshot) =>
  runtimeViewOf(snapshot.evidence.runtime, snapshot, viewOf(snapshot).containers);

/** Whether the runtime would show that pod's devices of that resource. */
export function showsAll(snapshot, name: string, resource: string) {
  const view = viewOf(snapshot);
  return view.runtime.showsAll(view.containerOf({ namespace: 'ns', name, uid: `u${name}` }, 'main'), resource);
}
