// Recordings of the vendors' own plugins and DRA driver, over made-up hardware. Each folder is named for what is true.
import { existsSync, readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { jsonIn, runIn } from './support/in-process.ts';
import { FIXTURES } from './support/podres.ts';

const FILES = ['allocatable.json', 'kubelet_internal_checkpoint', 'dra_manager_state', 'inspect.json', 'api.json'];

function sourceOf(scene: string, files = FILES) {
  const has = (name: string) => existsSync(`${FIXTURES}/vendors/${scene}/${name}`);
  const flags = files.filter(has).map((name) => `--with ${name}`);
  return ['list.json', ...flags, ...(has('host') ? ['--host-root host'] : [])].join(' ');
}

async function alarmsIn(scene: string, files = FILES) {
  const { findings } = await jsonIn(`vendors/${scene}`, `check ${sourceOf(scene, files)}`);
  const alarms = findings.filter(({ severity }) => severity !== 'note');
  return [...new Set(alarms.map(({ code, pod, cause }) => [code, pod, cause].filter(Boolean).join(' ')))];
}

const RENAMED = ['double-allocation c offered-twice', 'device-not-allocatable a ids-changed'];
const BROKEN = {
  'amd-partitions-renamed-double': RENAMED,
  'sriov-pool-renamed-double': RENAMED,
  'generic-forgotten': ['request-unmet a', 'unrecorded-device b', 'request-unmet b'],
  'nvidia-change-from-time-slicing': ['device-not-allocatable b ids-changed'],
  'nvidia-dra-xid': ['device-not-allocatable a device-unhealthy', 'unhealthy-devices device-unhealthy'],
  'nvidia-index-double': [
    'double-allocation a',
    'unrecorded-device a',
    'request-unmet a',
    'unrecorded-device b',
    'request-unmet b',
  ],
  'nvidia-mig-gpu-without-instances': ['device-not-offered'],
  'nvidia-mig-mixed-two-resources': ['device-missing b variable-conflict', 'device-missing c variable-conflict'],
  'nvidia-plugin-down': ['device-not-allocatable a plugin-down', 'unhealthy-devices plugin-down'],
  'nvidia-time-slicing-xid': ['unhealthy-devices device-unhealthy'],
};
const QUIET = readdirSync(`${FIXTURES}/vendors`).filter((scene) => !(scene in BROKEN));

it.each(Object.entries(BROKEN))('finds what is wrong in %s', async (scene, expected) => {
  expect(await alarmsIn(scene)).toEqual(expected);
});

it.each(QUIET)('is quiet in %s, with and without the API server', async (scene) => {
  expect([await alarmsIn(scene), await alarmsIn(scene, FILES.slice(0, -1))]).toEqual([[], []]);
  const { verdict, gaps } = await jsonIn(`vendors/${scene}`, `check ${sourceOf(scene)}`);
  expect(verdict).toBe(gaps.length > 0 ? 'partial' : 'ok');
  if (scene.endsWith('healthy')) expect(verdict).toBe('ok');
});

it('names the GPU behind an Xid under time slicing, and the pod on it', async () => {
  const scene = 'nvidia-time-slicing-xid';
  const { stdout } = await runIn(`vendors/${scene}`, `check ${sourceOf(scene)}`);
  expect(stdout).toMatch(/GPU-0120a4f9\S+ at 0000:0f:00.0\. default\/a .* other replicas are still handed out/);
});

it.each([
  ['nvidia-change-from-time-slicing', 'nvidia.com/gpu', { free: 2, unrecorded: 2 }],
  ['amd-partitions-renamed-double', 'amd.com/tpx_nps1', { free: 0, unrecorded: 1 }],
])('calls no device free that is in use under other IDs in %s', async (scene, resource, counts) => {
  const { totals } = await jsonIn(`vendors/${scene}`, `devices --from ${sourceOf(scene)}`);
  expect(totals.find((each) => each.resource === resource)).toMatchObject(counts);
});
