// Real kubelets and real containerd, replayed: live through the stand-ins, and from saved files.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { jsonIn, runIn } from '../../support/in-process.ts';
import { alarms, brief, podres, podresJson, scratch, startPodres } from '../../support/podres.ts';
import { answersWith, recordedContainers, recordedNode, recording, uuid } from '../../support/runtime.ts';

const SAVED = 'v1-list.bin --with v1-allocatable.bin --with kubelet_internal_checkpoint';
const SECRET = 'made-up-secret';
const SHARED = ['0000:19:00.0', '0000:3b:02.0', '0000:3b:0a.0', 'Dev-1', ...[...'03579'].map(uuid)];

const ofCode = (wanted: string, { findings }) => findings.filter(({ code }) => code === wanted);
const idsOf = (findings) => findings.flatMap(({ ids }) => ids).sort();

describe.each([
  ['from files', (step) => jsonIn(`runtime/${step}`, `check ${SAVED} --with inspect.json`)],
  ['live', async (step) => podresJson(['check', ...(await recordedNode(step)).flags])],
])('%s', (_, check) => {
  it('is quiet on a healthy node with every style of plugin and every trap', async () => {
    const report = await check('healthy');
    expect(brief(report.findings)).toEqual(['note sees-all-devices holds-nothing', 'note sees-all-devices neighbour']);
    expect(report.evidence).toContain('runtime');
    expect(report.gaps.filter(({ evidence }) => evidence === null)).toEqual([]);
  });

  it('finds every device that two pods share, but not the replicas or kvm', async () => {
    const report = await check('second-pod');
    const shared = ofCode('double-allocation', report);
    expect([report.status, idsOf(shared)]).toEqual([1, SHARED]);
    for (const { pod, otherHolders } of shared) expect([pod, otherHolders[0].pod]).toEqual(['first', 'second']);
  });

  it('sees no overlap after the kubelet has moved a pinned container', async () => {
    expect(alarms((await check('cpu-state-deleted')).findings)).toEqual([]);
  });
});

it('shows the devices as unrecorded before the second pod comes', async () => {
  const first = recordedContainers('second-pod').filter(
    ({ status }) => status.labels['io.kubernetes.pod.name'] !== 'second',
  );
  const { devices } = await jsonIn(
    'runtime/checkpoint-deleted',
    `devices --from ${SAVED} --with -`,
    JSON.stringify(first),
  );
  // Until the kubelet hands them out again, nothing here says what it calls the two that have only a node.
  const named = SHARED.filter((id) => id !== '0000:19:00.0' && id !== uuid('9'));
  const unrecorded = devices.filter(({ state }) => state === 'unrecorded').map(({ id }) => id);
  expect(unrecorded.sort()).toEqual(['/dev/dri/renderD128', '/dev/nvidia9', ...named]);
});

it("names a force-deleted pod from containerd 1.6's own bytes", async () => {
  const bytes = (file: string) => readFileSync(recording('force-deleted', file));
  const { flags } = await recordedNode('force-deleted', (path, { containerId }) => {
    if (path.endsWith('Status')) return bytes(`status-${containerId.slice(0, 12)}.bin`);
    return bytes(path.endsWith('Sandbox') ? 'cri-sandboxes.bin' : 'cri-containers.bin');
  });
  const report = await podresJson(['check', '--wait', '0', ...flags]);
  for (const code of ['double-allocation', 'orphan-container']) {
    expect(idsOf(ofCode(code, report))).toEqual(['0000:19:00.0', '0000:c1:00.0', uuid('0'), uuid('1')]);
    expect(ofCode(code, report)).toMatchObject(Array(2).fill({ pod: 'stuck', cause: 'force-deleted' }));
  }
});

it('says whose PID it is, and not that there is no such pod, where the kubelet has dropped the pod', async () => {
  const containers = recordedContainers('second-pod');
  const [dropped] = containers;
  Object.assign(dropped.status.labels, { 'io.kubernetes.pod.name': 'gone', 'io.kubernetes.pod.uid': 'ugone' });
  const get = (pid) => runIn('runtime/second-pod', `get ${pid} ${SAVED} --with -`, JSON.stringify(containers));
  expect(await get(dropped.info.pid)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^\d+ belongs to \S+\/gone /),
  });
  expect(await get(999_999)).toMatchObject({ status: 1, stderr: expect.stringContaining('there is no pod 999999') });
});

it('says in a diff that a fault lasts, although it is no change', async () => {
  const file = join(scratch(), 'broken.json');
  await podres(['snapshot', file, ...(await recordedNode('second-pod')).flags]);
  const { status, stdout } = await podres(['diff', file, file]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/AFTER also has \d+ faults \(double-allocation, unrecorded-device\)/);
  expect(stdout).not.toContain('No changes');
  const ignoring = ['--ignore', 'double-allocation', '--ignore', 'unrecorded-device'];
  expect((await podres(['diff', file, file, ...ignoring])).stdout).not.toContain('still has');
});

it('goes on with a gap where the runtime fails, and asks none under --runtime-endpoint none', async () => {
  const { flags, runtime } = await recordedNode('second-pod', () => Promise.reject(new Error(SECRET)));
  expect((await podresJson(['check', '--runtime-endpoint', 'none', ...flags])).status).toBe(0);
  expect((await podres(['list', ...flags])).status).toBe(0);
  expect(runtime.calls).toEqual([]);
  const { status, gaps } = await podresJson(['check', ...flags]);
  expect(status).toBe(2);
  expect(gaps.find(({ evidence }) => evidence === 'runtime')).toMatchObject({
    message: expect.stringMatching(/failed a call \(INTERNAL\)\. Its log may say why\.$/),
    skipped: expect.arrayContaining(['double-allocation', 'unrecorded-device']),
  });
});

it("gets a pod by the PID of a container's child", async () => {
  const { flags, hostRoot } = await recordedNode('cpu-state-deleted');
  const { info } = recordedContainers('cpu-state-deleted').find(({ info }) => info.pid === 428);
  mkdirSync(join(hostRoot, 'proc/9001'), { recursive: true });
  writeFileSync(join(hostRoot, 'proc/9001/cgroup'), `0::${info.runtimeSpec.linux.cgroupsPath}\n`);
  const { pods, stderr } = await podresJson(['get', '9001', ...flags]);
  expect(pods.map(({ name }) => name)).toEqual(['first-lab-node']);
  expect(stderr).toContain('9001 belongs to default/first-lab-node (container main).');
});

describe("a secret in a container's environment", () => {
  it('reaches no output of any command on a live node', async () => {
    const containers = recordedContainers('healthy');
    expect(JSON.stringify(containers)).toContain(SECRET);
    const { flags, runtime } = await recordedNode('healthy', answersWith(containers));
    const options = { cwd: scratch(), env: { PODRES_DEBUG: '1' } };
    const outputs = [await podres(['snapshot', 'before', ...flags], options)];
    for (const command of ['check', 'devices', 'get trainer', 'diff before', 'list --with before.json']) {
      outputs.push(await podres([...command.split(' '), '-o', 'json', ...flags], options));
    }
    runtime.calls.length = 0;
    const watch = startPodres(['watch', '--record', 'history', '--interval', '100ms', ...flags], options);
    await expect
      .poll(() => runtime.calls.filter((call) => call === 'ListContainers').length, { timeout: 50_000 })
      .toBeGreaterThan(1);
    watch.child.kill('SIGINT');
    outputs.push(await watch.done);

    const saved = readdirSync(options.cwd, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) =>
        (name.endsWith('.gz') ? gunzipSync : Buffer.from)(readFileSync(join(parentPath, name))).toString(),
      );
    expect(saved.filter((text) => text.includes('"isPrivileged"')).length).toBeGreaterThan(1);
    expect(JSON.stringify([outputs, saved])).not.toContain(SECRET);
  });

  it.each([
    `check ${SAVED}`,
    `devices --from ${SAVED}`,
    `get trainer ${SAVED}`,
    `list ${SAVED}`,
    `diff v1-list.bin ${SAVED}`,
  ])('reaches no output of %s from a file, whole or damaged', async (command) => {
    const text = readFileSync(recording('healthy', 'inspect.json'), 'utf8');
    const inputs = [text, text.slice(0, text.indexOf(SECRET) + SECRET.length), text.replace(`"${SECRET}"`, SECRET)];
    const results = [];
    for (const input of inputs) results.push(await runIn('runtime/healthy', `${command} --with - -o json`, input));
    expect(results.map(({ status }) => status)).toEqual([0, 2, 2]);
    expect(JSON.stringify(results)).not.toContain(SECRET);
  });
});
