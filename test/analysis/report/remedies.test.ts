// Each remedy is followed: it runs in a shell, with stand-ins for the programs that it names.
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { LOG, podList, reply } from '../../collect/bundle/support.ts';
import { jsonIn } from '../../support/in-process.ts';
import { agentPod, fakeCluster } from '../../support/kubectl.ts';
import { standIn } from '../../support/kubelet.ts';
import { gpus, node, pod } from '../../support/nodes.ts';
import { podresJson, scratch, shell } from '../../support/podres.ts';

const remedyOf = ({ gaps }, name: string): string => gaps.find(({ evidence }) => evidence === name).remedy;

function programs(scripts: Record<string, string>, files = {}) {
  const entries = Object.entries(scripts).map(([name, script]) => [
    name,
    `#!/bin/sh\ncd "$(dirname "$0")"\n${script}\n`,
  ]);
  const bin = scratch({ ...Object.fromEntries(entries), ...files });
  for (const name of Object.keys(scripts)) chmodSync(`${bin}/${name}`, 0o755);
  return { PATH: `${bin}:${process.env.PATH}` };
}

it('fetches again what was piped in, beside what it adds', async () => {
  const pods = podList('n1', 'x');
  const cwd = scratch({ 'n1.json': reply('x') });
  const { stderr } = await jsonIn(cwd, 'check n1.json --with - --require log', JSON.stringify(pods));
  const env = programs({ kubectl: 'cat pods', journalctl: 'cat log' }, { pods, log: LOG });
  const { stdout } = await shell(stderr.trim().split('\n').at(-1), { cwd, env });
  expect(JSON.parse(stdout).evidence).toEqual(['list', 'pods', 'log']);
});

it('adds what is about one node to that node of a directory, and picks the one with a fault', async () => {
  const cwd = scratch({ 'd/a.json': reply('x'), 'd/n1.json': reply('x', 'y') });
  const { stderr } = await jsonIn(cwd, 'check d --require log');
  const env = programs({ ssh: '[ "$1" = n1 ] && cat log' }, { log: LOG });
  const { stdout } = await shell(stderr.trim().split('\n').at(-1), { cwd, env });
  expect(JSON.parse(stdout).evidence).toEqual(['list', 'log']);
  expect(remedyOf(await jsonIn(cwd, 'check d'), 'runtime')).toMatch(
    /^ssh n1 .* \| podres check d .*--node n1 --with -$/,
  );
});

it('puts full access on the node in question alone, as its agents were made, and says what that is', async () => {
  const { socket } = await standIn(node([pod('x', gpus('G0')), pod('y', gpus('G0'))]));
  const agent = agentPod('n1', { socket });
  Object.assign(agent.spec.containers[0], { image: 'mirror/node:22' });
  const first = 'case $1 in apply) cat > applied; exit ;; rollout) exit ;; esac';
  const cluster = fakeCluster({ n1: { socket } }, { first });
  writeFileSync(`${cluster.directory}/agents`, JSON.stringify({ items: [agent] }));
  const flags = ['--all-nodes', '--agent-namespace', 'ops', '--context', 'lab', '--wait', '0'];
  const remedy = remedyOf(await podresJson(['check', ...flags], cluster.options), 'runtime');
  expect(remedy).toMatch(/ # .*ops is then root/);

  const { status, stderr } = await shell(remedy, cluster.options);
  const [, daemonSet] = parseAllDocuments(readFileSync(`${cluster.directory}/applied`, 'utf8')).map((each) =>
    each.toJS(),
  );
  expect([status, stderr]).toEqual([1, expect.stringContaining('root on n1.')]);
  expect(daemonSet).toMatchObject({
    metadata: { namespace: 'ops' },
    spec: { template: { spec: { containers: [{ image: 'mirror/node:22' }] } } },
  });
  expect(cluster.calls(/apply|rollout/)).toEqual([
    '--context lab apply -f -',
    `--context lab rollout status -n ops --timeout 2m daemonset/${daemonSet.metadata.name}`,
  ]);
});

it("names the kubelet's own kubeconfig and unit, where the node has them", async () => {
  const files = { 'etc/kubernetes/kubelet.conf': 'x', 'etc/systemd/system/k3s-agent.service': 'x' };
  const { hostRoot } = await standIn(node([pod('x', gpus('G0'))]), { files });
  const { stdout, stderr } = await shell(`podres check --host-root ${hostRoot} --require log`, {
    env: { PODRES_SOCKET: undefined },
  });
  expect(stdout.replaceAll('\n', ' ')).toContain(`Add --kubeconfig ${hostRoot}/etc/kubernetes/kubelet.conf.`);
  expect(stderr).toContain('journalctl -u k3s-agent ');
});

it.each([
  ["the kubelet's, which may not list Events", '/etc/kubernetes/kubelet.conf', /^kubectl get events /],
  ["an administrator's", '/root/admin.conf', /^kubectl --kubeconfig \S+\/admin\.conf get events /],
])('asks for Events with the kubeconfig that was given, unless it is the wrong one: %s', async (_, path, remedy) => {
  const files = { 'etc/kubernetes/kubelet.conf': 'x', 'root/admin.conf': 'x' };
  const { hostRoot } = await standIn(node([pod('x', gpus('G0'))]), { files });
  const env = { ...programs({ kubectl: 'echo Forbidden >&2; exit 1' }), PODRES_SOCKET: undefined };
  const command = `podres check --host-root ${hostRoot} --kubeconfig ${hostRoot}${path} --require events`;
  expect((await shell(command, { env })).stderr.trim().split('\n').at(-1).trim()).toMatch(remedy);
});
