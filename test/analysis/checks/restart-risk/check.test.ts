import { expect, it } from 'vitest';
import { check, withCheckpoints, withPodList } from '../../../support/analysis.ts';
import { having, nodeObject } from '../../../support/machines.ts';
import { checkpoint, entry, GPU, gpus, node, offering, pod, specs, status } from '../../../support/nodes.ts';

const before = (event, snapshot) => check(snapshot, [], event);
const risks = (event, snapshot) =>
  before(event, snapshot)
    .findings.filter(({ code }) => code === 'restart-risk')
    .map(({ cause }) => cause);
const asks = (count = 1, resource = GPU) => ({ requests: [{ resource, count }] });
const INIT = { name: 'init', role: 'init', state: 'terminated' };
const nodeOf = (containers, fields = {}, offered = 'G0') =>
  withPodList(node([pod('a', gpus('G0'))], offering(offered)), [
    status('a', 'Running', { uid: 'u', ...specs(...containers), ...fields }),
  ]);
const WITH_INIT = nodeOf([{ ...INIT, ...asks() }, asks()]);

it.each([
  ['runs', nodeOf([asks()]), [], ['plugin-late']],
  ['had a device in an init container', WITH_INIT, ['init-container'], ['plugin-late']],
  ['had an init container without one', nodeOf([INIT, asks()]), [], ['plugin-late']],
  ['has a running sidecar', nodeOf([{ role: 'sidecar', ...asks() }]), [], ['plugin-late']],
  ['has restarted', nodeOf([{ ...asks(), restarts: 1 }]), ['container-restarted'], ['plugin-late']],
  ['has restarted a container without one', nodeOf([asks(), { name: 'log', restarts: 1 }]), [], ['plugin-late']],
  ['waits to restart', nodeOf([{ ...asks(), state: 'waiting' }]), ['plugin-late'], ['plugin-late']],
  ['asks for none of a resource', nodeOf([asks(0)]), [], ['plugin-late']],
  ['asks for a mere number', nodeOf([{ ...INIT, ...asks(1, 'example.com/licence') }]), [], []],
  ['holds what is no longer offered', nodeOf([asks()], {}, 'G1'), [], [null]],
  ['has finished', nodeOf([{ ...asks(), state: 'terminated' }], { phase: 'Succeeded' }), [], []],
  ['is being deleted', nodeOf([{ ...INIT, ...asks() }], { isDeleted: true }), [], []],
  [
    'is not in the checkpoint',
    withCheckpoints(nodeOf([asks()]), [checkpoint('devices', [])]),
    ['checkpoint-missing'],
    ['checkpoint-missing'],
  ],
])('judges a pod that %s', (_, snapshot, atRestart, atReboot) => {
  expect([risks('restart', snapshot), risks('reboot', snapshot), risks(null, snapshot)]).toEqual([
    atRestart,
    atReboot,
    [],
  ]);
});

it.each([
  ['v1.22.4', 0, 0],
  ['v1.25.3', 0, 0],
  ['v1.26.5+k3s1', 1, 1],
  ['v1.27.16-eks-1', 1, 0],
  ['v1.27.5', 1, 1],
  ['v1.27.6', 1, 0],
  ['v1.28.0', 1, 0],
  ['v1.34.3', 1, 0],
])('goes by the version %s', (version, withInit, plain) => {
  const counts = [WITH_INIT, nodeOf([asks()])].map(
    (each) => risks('restart', having(each, nodeObject(version))).length,
  );
  expect(counts).toEqual([withInit, plain]);
});

it('sees an init container in the checkpoint alone, and says that the pod list would tell more', () => {
  const recorded = checkpoint('devices', [entry('u', { name: 'init', ...gpus('G0') }, gpus('G0'))]);
  const snapshot = withCheckpoints(node([pod('a', gpus('G0'))], offering('G0')), [recorded]);
  expect(risks('restart', snapshot)).toEqual(['init-container']);
  expect(before('restart', snapshot).gaps).toContainEqual(
    expect.objectContaining({ evidence: 'pods', skipped: ['restart-risk'] }),
  );
});

const riskOf = (event, snapshot) => before(event, snapshot).findings.find(({ code }) => code === 'restart-risk');
const on = (version, snapshot) => having(snapshot, nodeObject(version));
const FAILS = 'A restart of the kubelet can fail ns/a:';
const IF_LATE = /^That happens if the kubelet admits the pod before .* again\. Move the pod off the node first/;

it.each([
  ['restart', on('v1.34.3', WITH_INIT), `${FAILS} its finished init container init asked for ${GPU}.`, IF_LATE],
  ['restart', WITH_INIT, FAILS, /version of this kubelet is unknown, and those before 1\.25\.10 do not do this/],
  [
    'restart',
    on('v1.28.0', nodeOf([{ ...asks(), state: 'waiting' }])),
    `main asks for ${GPU} and is not running`,
    IF_LATE,
  ],
  [
    'restart',
    on('v1.27.5', nodeOf([{ ...asks(), restarts: 1 }])),
    'has restarted, and the kubelet may look at the dead one',
    IF_LATE,
  ],
  ['restart', on('v1.27.4', nodeOf([asks()])), `${FAILS} this version rejects even running pods`, IF_LATE],
  ['reboot', on('v1.34.3', nodeOf([asks()])), `A reboot can fail ns/a: it asks for ${GPU}.`, IF_LATE],
  [
    'reboot',
    nodeOf([asks()], {}, 'G1'),
    `it holds ${GPU} G0, which the node no longer offers`,
    /however soon the plugin is back/,
  ],
  [
    'restart',
    withCheckpoints(nodeOf([asks()]), [checkpoint('devices', [])]),
    `can take the devices of ns/a: the device checkpoint lacks its ${GPU}.`,
    /can give it to another pod/,
  ],
])('says what a %s can do, and why (%#)', (event, snapshot, message, hint) => {
  expect(riskOf(event, snapshot)).toMatchObject({
    message: expect.stringContaining(message),
    hint: expect.stringMatching(hint),
  });
});

it('gives each pod its own finding, also from List alone', () => {
  const { findings } = before('reboot', node([pod('a', gpus('G0')), pod('b', gpus('G1'))]));
  expect(findings).toMatchObject(['a', 'b'].map((pod) => ({ pod, cause: 'plugin-late', witnesses: ['list'] })));
});

it.each([
  ['a risk', WITH_INIT, [[]]],
  ['a risk and the version', on('v1.34.3', WITH_INIT), []],
  ['no risk', nodeOf([asks()]), []],
])('asks for the Node only where the version decides, with %s', (_, snapshot, expected) => {
  const gaps = before('restart', snapshot).gaps.filter(
    ({ evidence, skipped }) => evidence === 'node' && !skipped.includes('unhealthy-devices'),
  );
  expect(gaps.map(({ skipped }) => skipped)).toEqual(expected);
});

it.each([
  ['v1.33.13', 1],
  ['v1.34.6', 1],
  ['v1.34.7', 0],
  ['v1.35.3', 1],
  ['v1.35.4', 0],
  ['v1.36.0', 0],
])('knows whether %s overlooks a container that has restarted', (version, count) => {
  expect(risks('restart', on(version, nodeOf([{ ...asks(), restarts: 1 }])))).toHaveLength(count);
});
