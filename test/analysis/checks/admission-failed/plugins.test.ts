import { expect, it } from 'vitest';
import { newSnapshot } from '../../../../src/model/snapshot.ts';
import { check, withPodList } from '../../../support/analysis.ts';
import { denied, logOf, startAt } from '../../../support/logs.ts';
import { having, nodeObject } from '../../../support/machines.ts';
import {
  allocatable,
  asking,
  device,
  FIRST,
  GPU,
  gpus,
  NIC,
  node,
  offering,
  pod,
  status,
} from '../../../support/nodes.ts';
import { inspected, offer, running, uuid, visible } from '../../../support/runtime.ts';
import { gpuCount, refused, saying } from './support.ts';

const absent = (resource) => `cannot allocate unregistered device ${resource}`;
const NO_PLUGIN = saying(absent(GPU));
const BACK = [
  'plugin-late',
  /^The pod was admitted before its device plugin had registered\. The kubelet will not try again/,
];
const AWAY = [null, /^The node still offers no healthy example.com\/gpu/];
const UNKNOWN = [null, /^The pod was probably admitted before/];
const judged = ([cause, hint]) => ({ cause, hint: expect.stringMatching(hint) });
const count = (resource, allocatable) => ({ resource, capacity: 1, allocatable });
const counting = (...counts) => having(node([]), nodeObject('v1.34.3', counts));

it.each([
  ['offers it', node([], offering('G0')), BACK],
  ['offers another resource', node([], allocatable({ devices: [device('N0', [], NIC)] })), AWAY],
  ['has a Node that counts it', counting(count(NIC, 0), count(GPU, 1)), BACK],
  ['has a Node that counts none', counting(count(NIC, 1), count(GPU, 0)), AWAY],
  ['has a Node without it', counting(), UNKNOWN],
  ['says nothing of it', node([]), UNKNOWN],
])('tells whether the plugin is back on a node that %s', (_, snapshot, expected) => {
  expect(refused(snapshot, NO_PLUGIN, gpuCount(1))).toMatchObject(judged(expected));
});

const came = (resource) => `"Got registration request from device plugin with resource" resourceName="${resource}"`;
const missed = (resource) => denied('other', 'u', absent(resource));

it.each([
  ['came after the refusal', [missed(GPU), came(GPU)], BACK],
  ['came before it', [came(GPU), missed(GPU)], UNKNOWN],
  ["came before another resource's refusal", [came(GPU), missed(NIC)], BACK],
  ['is of another resource', [missed(GPU), came(NIC)], UNKNOWN],
])('goes by a log in which the plugin %s', async (_, lines, expected) => {
  const log = await logOf(startAt('0301 10:00:00', ...lines));
  expect(refused(having(node([]), { log }), NO_PLUGIN, gpuCount(1))).toMatchObject(judged(expected));
});

it.each([
  ['a count of 0', offering('G0'), [gpuCount(0), gpuCount(1, NIC)], ['zero-request', /whenever the plugin is away/]],
  ['a count of 0, and no plugin', offering(), [gpuCount(0)], ['zero-request', /Remove the resource/]],
  ['a count of 0 and a real one', offering('G0'), [gpuCount(0), gpuCount(1)], BACK],
  ['no request', offering('G0'), [{}], BACK],
  [
    'an init container',
    offering('G0'),
    [{ role: 'init', ...gpuCount(1) }, gpuCount(1)],
    ['plugin-late', /before its device plugin/],
  ],
])('explains the refusal of a pod with %s', (_, offer, containers, expected) => {
  expect(refused(node([], offer), NO_PLUGIN, ...containers)).toMatchObject(judged(expected));
});

it.each([
  [
    'a replica',
    'web-7d9f8-k2x4z',
    [gpuCount(1)],
    /^The device plugin of example.com\/gpu .* The replica ns\/web-7d9f8-k2x4z runs/,
  ],
  ['another workload', 'job-7d9f8-k2x4z', [gpuCount(1)], /A new pod can fail in the same way/],
  [
    'a pod that may have another resource',
    'web-7d9f8-k2x4z',
    [gpuCount(1), gpuCount(1, NIC)],
    /^The device plugin refused .* A new pod/,
  ],
])("advises on a plugin's error where the device is held by %s", (_, holder, containers, hint) => {
  const said = { ...saying('rpc error: code = Unknown desc = busy'), name: 'web-7d9f8-b6m8q' };
  expect(refused(node([pod(holder, gpus('G0'))]), said, ...containers)).toMatchObject(judged(['plugin-error', hint]));
});

const offeringOf = (allocatable, capacity, ...pods) =>
  having(
    node(pods, offering(...['G0', 'G1'].slice(0, allocatable))),
    nodeObject('v1.34.3', [{ resource: GPU, capacity, allocatable }]),
  );
const TOO_FEW = saying(`requested number of devices unavailable for ${GPU}. Requested: 1, Available: 0`);
const HOLDER = pod('a', gpus('G0'));

it.each([
  ['has gone', offeringOf(0, 0), NO_PLUGIN, 1, 'plugin-down', []],
  ['withholds the free device', offeringOf(1, 2, HOLDER), TOO_FEW, 1, 'device-unhealthy', []],
  ['withholds less than is lacking', offeringOf(1, 2, HOLDER), TOO_FEW, 2, 'too-few-free', ['a']],
  [
    'fails on a lost device',
    offeringOf(1, 2, HOLDER),
    saying('rpc error: [...] GPU is lost'),
    1,
    'device-unhealthy',
    [],
  ],
  ['is back without one device', offeringOf(1, 2), NO_PLUGIN, 1, 'plugin-late', []],
])('blames no innocent pod where the plugin %s', (_, snapshot, said, count, cause, inTheWay) => {
  const finding = refused(snapshot, said, gpuCount(count));
  expect([finding.cause, finding.otherHolders.map(({ pod }) => pod)]).toEqual([cause, inTheWay]);
  expect(finding.hint.includes('so that it is recreated')).toBe(cause === 'plugin-late');
});

it.each([
  ['v1.25.3', '10:00:02', UNKNOWN],
  ['v1.25.3', '10:05:00', ['too-few-free', /^Too little was free/]],
  ['v1.25.3', '09:55:00', ['too-few-free', /^Too little was free/]],
  ['v1.34.3', '10:00:02', ['too-few-free', /^Too little was free/]],
])('judges an Event of too few devices from a kubelet %s that started at 10:00:00, at %s', (version, at, expected) => {
  const event = {
    namespace: 'ns',
    name: 'new',
    uid: 'u',
    node: 'n1',
    reason: 'UnexpectedAdmissionError',
    problem: null,
  };
  const events = [{ ...event, time: `2026-03-01T${at}.000Z`, refusal: { kind: 'too-few', resource: GPU } }];
  const listing = node([pod('new', {}, { uid: 'u', phase: 'Failed' })], { ...FIRST, ...offering('G0') });
  const { findings } = check(having(listing, { ...nodeObject(version), events }));
  expect(findings.filter(({ code }) => code === 'admission-failed')).toMatchObject([judged(expected)]);
});

const refusedBeside = (snapshot, said, other) => {
  const pods = [status('a', 'Running', { ...asking(1), ...other }), status('new', 'Failed', { ...asking(1), ...said })];
  return check(withPodList(snapshot, pods)).findings.find(({ code }) => code === 'admission-failed');
};
const DELETED = { isDeleted: true, deletionDeadline: '2026-03-01T12:00:00Z' };
const API_ALONE = having(newSnapshot({}), nodeObject('v1.34.3', [count(GPU, 1)]));

it.each([
  ['is being deleted', node([HOLDER], offering('G0')), DELETED, /ns\/a \(being deleted, .* 2026-03-01T12:00:00Z\)/],
  ['is known to the API server alone', API_ALONE, {}, /In the way: ns\/a\.$/],
])('names a pod in the way that %s', (_, snapshot, other, hint) => {
  expect(refusedBeside(snapshot, TOO_FEW, other)).toMatchObject(judged(['too-few-free', hint]));
});

it('names a forgotten pod in the way, and advises no new pod beside it', () => {
  const forgetful = running(node([pod('a')], offer(GPU, uuid('a'))), [inspected('a', visible(uuid('a')))]);
  expect(refusedBeside(forgetful, TOO_FEW, {}).hint).toContain('In the way: ns/a (forgotten by the kubelet).');
  expect(refusedBeside(forgetful, NO_PLUGIN, {}).hint).toContain('A new pod can be given a device that is in use');
});
