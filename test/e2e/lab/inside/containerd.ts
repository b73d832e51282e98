// The real containerd that isolate.sh has started, driven over the CRI.
import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { until } from '../until.ts';
import { NVIDIA_CDI_SPEC } from '../vendors.ts';
import { type Container, ContainerState, type Entry } from './containers.ts';
import { callOnce, dial, loadService } from './grpc.ts';
import type { Runtime } from './runtime.ts';
import { CDI_DIR, RUNTIME_SOCKET } from './settings.ts';

const service = loadService('cri', 'runtime.v1.RuntimeService');
const { call } = dial(RUNTIME_SOCKET, service);

/** What a verbose status adds. */
interface Info {
  config: { CDI_devices?: { name: string }[]; linux?: { security_context?: { privileged?: boolean } } };
  runtimeSpec: {
    process: { env: string[] };
    mounts: { destination: string }[];
    linux: { devices?: { path: string }[] };
  };
}

const contents = new Map<string, string>();

export const containerd: Runtime = {
  async start() {
    mkdirSync(CDI_DIR, { recursive: true });
    writeFileSync(`${CDI_DIR}/nvidia.json`, JSON.stringify(NVIDIA_CDI_SPEC));
    await until('containerd (see containerd.log)', () =>
      callOnce(RUNTIME_SOCKET, service, 'Version').then(Boolean, () => false),
    );
    const importing = ['images', 'import', '--no-unpack', '/lab/env/images/images.tar'];
    await promisify(execFile)('/lab/env/containerd/usr/bin/ctr', ['-a', RUNTIME_SOCKET, '-n', 'k8s.io', ...importing]);
  },

  list: async () => (await call<{ items: Entry[] }>('ListContainers')).items,

  async lookInside(id) {
    const [environ = '', paths = ''] = (await contentsOf(id)).split('\0\0');
    const { status, info } = await statusOf(id);
    const { config } = JSON.parse(info.info) as Info;
    return {
      env: variablesOf(environ.split('\0')),
      paths: paths.split('\n').filter(Boolean),
      cdi: config.CDI_devices?.map(({ name }) => name) ?? [],
      cpus: status.linux.resources.cpus,
      mems: status.linux.resources.mems,
    };
  },

  async statusOf(id) {
    const { status, info } = await statusOf(id);
    const { config, runtimeSpec } = JSON.parse(info.info) as Info;
    // A privileged container has every device node, and none of them from the kubelet.
    const nodes = config.linux?.security_context?.privileged ? [] : (runtimeSpec.linux.devices ?? []);
    const paths = [...nodes.map(({ path }) => path), ...runtimeSpec.mounts.map(({ destination }) => destination)];
    return { ...status, env: variablesOf(runtimeSpec.process.env), paths };
  },

  /** The images' `idle` exits with the code in that file. Any other command is killed. */
  async exit(id, code) {
    await exec(id, `echo ${code} >/exit-code`);
    await call('StopContainer', { id, seconds: 2 });
    await until('the container to end', async () => (await statusOf(id)).status.state !== ContainerState.running);
  },

  powerOff: () => onEverySandbox('StopPodSandbox'),
  forgetEverything: () => onEverySandbox('RemovePodSandbox'),
};

/** The variables and paths of a container, which are set when it is created. An exec is too slow to repeat. */
async function contentsOf(id: string): Promise<string> {
  const script = 'cat /proc/1/environ; printf "\\0"; find /dev -type c; find /tmp /var/run -type c -o -type f; echo';
  const text = contents.get(id) ?? (await exec(id, script));
  if (!text.endsWith('\n\n')) throw new Error(`the container ${id} ended while it was read`);
  contents.set(id, text);
  return text;
}

function variablesOf(assignments: string[]): Record<string, string> {
  return Object.fromEntries(assignments.map((assignment) => assignment.split(/=(.*)/s)));
}

function statusOf(id: string): Promise<{ status: Container; info: { info: string } }> {
  return call('ContainerStatus', { id, verbose: true });
}

async function exec(id: string, script: string): Promise<string> {
  const { stdout } = await call<{ stdout: Buffer }>('ExecSync', { id, argv: ['sh', '-c', script] });
  return stdout.toString();
}

/** A sandbox that a killed kubelet was just creating refuses for a moment. */
function onEverySandbox(method: string): Promise<void> {
  return until(method, async () => {
    const { items } = await call<{ items: Entry[] }>('ListPodSandbox');
    const results = await Promise.allSettled(items.map(({ id }) => call(method, { id })));
    return results.every(({ status }) => status === 'fulfilled');
  });
}
