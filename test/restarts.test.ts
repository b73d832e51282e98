// What restarts and reboots did on real kubelets and runtimes, and what only looks like it.
import { expect, it } from 'vitest';
import { jsonIn, runIn } from './support/in-process.ts';
import { jsonLines } from './support/podres.ts';

const DIFF = 'diff before.json after.json';
const podsWith = (wanted, findings) =>
  findings.filter(({ code, severity }) => code === wanted && severity !== 'note').map(({ pod }) => pod);
const alarmed = (findings) => [...new Set(findings.flatMap(({ severity, pod }) => (severity === 'note' ? [] : pod)))];

it.each([
  ['restart-kills-pods', DIFF, 'pod-stopped', ['device3', 'looping2', 'pinned5', 'several0']],
  ['restart-kills-pods', 'check after.json', 'pod-stopped', ['device3', 'pinned5', 'several0']],
  ['reboot-refuses-pods', DIFF, 'pod-stopped', ['device5', 'job4', 'looping2', 'pinned0', 'several1']],
  ['status-lags-refusal', DIFF, 'admission-failed', ['sidecar19']],
  ['finished-job-refused', 'check after.json', 'pod-stopped', ['init14']],
  ['finished-job-refused', 'check after.json', 'admission-failed', []],
  ['forgotten-pods-refused', 'check before.json --before restart', 'restart-risk', ['device5', 'init6', 'pinned0']],
  ['counting-id-reused', DIFF, 'double-allocation', []],
])('%s: %s gives %s for %j', async (folder, command, code, pods) => {
  const { findings } = await jsonIn(`histories/${folder}`, command);
  expect(podsWith(code, findings)).toEqual(pods);
  expect(findings.filter((each) => each.code === 'pod-finished' && pods.includes(each.pod))).toEqual([]);
});

it('leaves out a job that ended while the kubelet was down', async () => {
  expect(alarmed((await jsonIn('histories/restart-kills-pods', DIFF)).findings)).not.toContain('job7');
});

it.each([
  ['histories/pod-being-recreated', 'check node.json', undefined],
  ['histories/young-pinned-pod', 'check node.json', 'in-transit'],
  ['histories/crio-restarted', 'check list.json --with inspect.json', 'cpusets-untold'],
  ['plugins/mixed-cpus', 'check root --with inspect.json', undefined],
  ['plugins/pod-level-on-1.36', 'check list.json --with cpu_manager_state --with pods.json', undefined],
])('%s is no alarm', async (folder, command, reason) => {
  const { findings, gaps } = await jsonIn(folder, command);
  expect(alarmed(findings)).toEqual([]);
  expect(gaps.find((gap) => gap.reason && gap.skipped.includes('pinning-not-applied'))?.reason).toBe(reason);
});

it.each([
  ['reboot-stops-sandboxes', ['job11', 'job8']],
  ['job-killed-after-restart', []],
])('a watch of %s warns of %j', async (folder, pods) => {
  const { stdout } = await runIn(`histories/${folder}`, 'watch --from record -o jsonl');
  const findings = jsonLines(stdout);
  expect(findings.map(({ code }) => code)).toContain('kubelet-up');
  expect(alarmed(findings).sort()).toEqual(pods);
});

it('foresees that 1.36 refuses a pod that has CPUs as a whole', async () => {
  const command = 'check list.json --with cpu_manager_state --with pods.json --before restart';
  expect(podsWith('restart-risk', (await jsonIn('plugins/pod-level-on-1.36', command)).findings)).toEqual(['radio']);
});

it('blames the upgrade for a DRA checkpoint that the new kubelet refuses', async () => {
  const { findings } = await jsonIn(
    'histories/dra-state-of-older-kubelet',
    'check dra_manager_state --with kubelet.log',
  );
  expect(findings).toMatchObject([{ cause: 'version-changed', message: expect.stringMatching(/v1.30.3 .* v1.31.4/) }]);
});

it('does not take a late plugin on 1.25 for a want of room', async () => {
  const { findings } = await jsonIn('histories/forgotten-pods-refused', 'check after.json');
  const faults = findings.filter(({ code, severity }) => code === 'admission-failed' && severity === 'fault');
  expect(faults.map(({ cause }) => cause)).toEqual(['plugin-late', 'plugin-late', 'plugin-late', null]);
});
