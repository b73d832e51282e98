// Short histories on real kubelets, and what real plugins send. The right answers are by what each container was given.
import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { jsonIn, runIn } from './support/in-process.ts';
import { alarms, brief, FIXTURES } from './support/podres.ts';

const DIFF = 'diff before.json after.json';
const WITH_PODS = `${DIFF} --with pods.json`;
const SIDECAR = ['fault allocation-lost app Dev-1,Dev-2', 'fault double-allocation next Dev-1,Dev-2'];

it.each([
  ['histories/finished-job', 'check after.json', []],
  ['histories/finished-job', 'check after.json --with pods.json', []],
  ['histories/finished-job-and-restart', WITH_PODS, []],
  ['histories/deleted-pod-and-restart', WITH_PODS, []],
  ['histories/deleted-pod-and-restart', DIFF, ['warning allocation-released app GPU-0']],
  ['histories/failed-job-and-restart', WITH_PODS, []],
  ['histories/recreated-pod-and-restart', DIFF, []],
  ['histories/recreated-pod-and-restart', WITH_PODS, []],
  ['histories/recreated-pod-and-restart', 'diff before-bare.json after-bare.json', []],
  [
    'histories/swapped-records',
    WITH_PODS,
    ['a Dev-2', 'b Dev-3', 'd Dev-1'].map((each) => `fault allocation-changed ${each}`),
  ],
  ['histories/sidecar-loss', DIFF, SIDECAR],
  ['histories/sidecar-loss', WITH_PODS, [SIDECAR[0], 'fault request-unmet app', SIDECAR[1]]],
  ['histories/sidecar-loss', 'check after.json --with pods.json', ['fault request-unmet app']],
  ['histories/sidecar-loss', 'check before.json --with pods.json', []],
  ['histories/stopped-by-restart', 'diff before.bin after.bin --with pods.json', ['fault pod-stopped with-init']],
  ['plugins/empty-topology', 'check list.json --with allocatable.json --with kubelet_internal_checkpoint', []],
  ['plugins/non-plugin-extended-resources', 'check list.json --with pods.json', []],
  ['plugins/pod-level-cpus', 'check list.json --with cpu_manager_state --with pods.json', []],
  ['plugins/cpu-resize', DIFF, []],
])('%s: %s', async (folder, command, expected) => {
  const { findings, status } = await jsonIn(folder, `${command} --fail-on warning`);
  expect([alarms(findings), status]).toEqual([expected, expected.length > 0 ? 1 : 0]);
});

it('says "probably" of a job that only a pod list shows to have finished', async () => {
  const { findings } = await jsonIn('histories/finished-job-and-restart', DIFF);
  const faults = findings.filter(({ severity }) => severity === 'fault');
  expect(faults.map(({ message }) => message.includes('probably'))).toEqual([true, true]);
  expect(faults.map(({ hint }) => hint).join()).not.toMatch(/two pods/i);
});

it('offers the devices that have an empty topology', async () => {
  const command = 'devices --from list.json --with allocatable.json --with kubelet_internal_checkpoint';
  const { devices } = await jsonIn('plugins/empty-topology', `${command} --resource example.com/gpu`);
  expect(devices.map(({ state }) => state)).toEqual(['free', 'free', 'free', 'held']);
});

it('gives one note for each resource that no plugin backs', async () => {
  const { findings } = await jsonIn('plugins/non-plugin-extended-resources', 'check list.json --with pods.json');
  expect(brief(findings)).toEqual(Array(4).fill('note request-unmet'));
});

it('knows the refusals for huge pages and for an empty pod pool', async () => {
  const { findings } = await jsonIn('plugins/admission-reasons', 'check list.json --with pods-missed.json');
  expect(findings.map(({ code }) => code)).toEqual(['admission-failed', 'admission-failed']);
});

describe.each(readdirSync(`${FIXTURES}/recordings`).filter((name) => /^1\./.test(name)))(
  'kubelet %s without its device checkpoint',
  (version) => {
    const folder = `recordings/${version}/devices-forgotten`;
    const files = readdirSync(`${FIXTURES}/${folder}`);
    const list = version === '1.18.8' ? 'v1alpha1-list.bin@v1alpha1' : 'v1-list.bin';

    it('is not called well on the word of List alone', async () => {
      expect((await runIn(folder, `check ${list}`)).stdout).not.toMatch(/nothing wrong/i);
      expect((await jsonIn(folder, `check ${list}`)).gaps).toContainEqual(
        expect.objectContaining({ evidence: 'pods' }),
      );
    });

    it('has no device in use that is called free', async () => {
      const offer = files.find((file) => /allocatable|checkpoint/.test(file));
      const { devices } = await jsonIn(folder, `devices --from ${list} --with pods.json --with ${offer}`);
      const containers = JSON.parse(readFileSync(`${FIXTURES}/${folder}/runtime.json`, 'utf8'));
      const inUse = containers.flatMap((container) => container.devices.flatMap((ids) => ids.split(',')));
      const states = devices.flatMap(({ id, state }) => (inUse.includes(id) ? state : []));
      expect(states).toHaveLength(4);
      expect(states).not.toContain('free');
      expect(devices.filter(({ state }) => state === 'free')).not.toEqual([]);
    });
  },
);
