// Each source fails in each way under each command, on a node that is otherwise healthy.
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { GrpcError } from '../../src/replay/stand-ins.ts';
import { podObject } from '../collect/cluster/readers.ts';
import { fakeCluster } from '../support/kubectl.ts';
import { staleSocket, standIn } from '../support/kubelet.ts';
import { node, pod } from '../support/nodes.ts';
import { podres, scratch } from '../support/podres.ts';
import {
  answersWith,
  CONTAINERD_SOCKET,
  holding,
  inspected,
  NVIDIA,
  offer,
  standInRuntime,
  uuid,
  visible,
} from '../support/runtime.ts';

const STATE = node([pod('a', holding(NVIDIA, uuid('a')))], offer(NVIDIA, uuid('a')));
const CONTAINERS = [inspected('a', visible(uuid('a')))];
const QUICK = ['--timeout', '500ms'];
const COMMANDS = {
  list: ['list'],
  get: ['get', 'a'],
  devices: ['devices'],
  check: ['check', '--wait', '0'],
  snapshot: ['snapshot', '-', '--wait', '0'],
  diff: ['diff', 'before.json', '--wait', '0', '--fail-on', 'warning'],
  wait: ['wait', 'pods=1', '--wait', '0'],
  watch: ['watch', '--for', '1ms', '--wait', '0'],
};
const every = (status: number, others = {}) => ({
  ...Object.fromEntries(Object.keys(COMMANDS).map((name) => [name, status])),
  ...others,
});

const FAILURES = {
  refusing: () => {
    throw new GrpcError('UNKNOWN', 'no');
  },
  hanging: () => new Promise(() => {}),
  'cut short': () => Buffer.from([0x0a, 0x7f, 0x0a]),
};

async function statuses(flags: string[], options = {}) {
  const cwd = scratch({ 'before.json': STATE });
  const results = {};
  for (const [name, words] of Object.entries(COMMANDS))
    results[name] = (await podres([...words, ...flags], { ...options, cwd })).status;
  return results;
}

async function healthyNode(state = STATE, answers = answersWith(CONTAINERS)) {
  const kubelet = await standIn(state, { files: { 'etc/hostname': 'host', 'var/lib/kubelet/pods/ua/etc-hosts': '' } });
  return { ...kubelet, runtime: await standInRuntime(kubelet.hostRoot, answers) };
}

describe('the kubelet', () => {
  it('gives 0 when it answers', async () => {
    expect(await statuses((await healthyNode()).flags)).toEqual(every(0));
  });

  it('gives 2 when it is absent', async () => {
    expect(await statuses(['--host-root', scratch()])).toEqual(every(2));
  });

  it.each(Object.entries(FAILURES))('gives 2 when it is %s', async (_, answers) => {
    expect(await statuses([...(await healthyNode(answers)).flags, ...QUICK])).toEqual(every(2));
  });

  it('gives 2 when it lists none of the pods that run, but for `list`, which reads nothing else', async () => {
    const { flags } = await healthyNode(node([], offer(NVIDIA, uuid('a'))));
    expect(await statuses(flags)).toEqual(every(2, { list: 0 }));
  });
});

describe('the container runtime', () => {
  it('gives 0 where none was found', async () => {
    expect(await statuses((await standIn(STATE)).flags)).toEqual(every(0));
  });

  it('gives 2 where its socket is dead, and 0 under --runtime-endpoint none', async () => {
    const { flags, hostRoot } = await standIn(STATE);
    await staleSocket(join(hostRoot, CONTAINERD_SOCKET));
    expect(await statuses(flags)).toEqual(every(2, { list: 0 }));
    expect(await statuses(flags, { env: { CONTAINER_RUNTIME_ENDPOINT: 'none' } })).toEqual(every(0));
    const { stdout } = await podres(['check', '-o', 'prometheus', ...flags]);
    expect(stdout).toMatch(/^podres_success.* 0$/m);
  });

  it.each(Object.entries(FAILURES))('gives 2 when it is %s', async (_, answers) => {
    const { flags } = await healthyNode(STATE, answers);
    expect(await statuses([...flags, ...QUICK])).toEqual(every(2, { list: 0 }));
  });
});

describe('the API server', () => {
  const withKubectl = async (first: string, more: string[] = []) => {
    const { options } = fakeCluster({ host: { pods: [podObject('a', 'host', 'Running', 'ua')] } }, { first });
    return statuses([...(await healthyNode()).flags, '--kubeconfig', 'config', ...more], options);
  };

  it('gives 0 when only an optional kind is forbidden', async () => {
    expect(await withKubectl('')).toEqual(every(0));
  });

  it.each([
    ['absent', 'echo "The connection to the server was refused" >&2; exit 1', []],
    ['refusing', 'case "$*" in *pods*) echo "Error from server (Forbidden)" >&2; exit 1 ;; esac', []],
    ['hanging', 'case "$*" in *pods*) exec sleep 60 ;; esac', QUICK],
    ['cut short', `case "$*" in *pods*) echo '{"items": [{"metadata": {"na'; exit 0 ;; esac`, []],
  ])('gives 2 when it is %s', async (_, first, more) => {
    expect(await withKubectl(first, more)).toEqual(every(2));
  });
});
