import { expect, it } from 'vitest';
import { extraKindsFor } from '../../src/collect/cluster/api-reader.ts';
import { eventsEvidence } from '../../src/evidence/events.ts';
import { reading } from '../support/dra.ts';
import { asking, node, pod, specs, status } from '../support/nodes.ts';
import { read } from '../support/read.ts';

const MESSAGE = 'Failed to prepare dynamic resources: NodePrepareResources failed for ResourceClaim c: hunter2';
const [EARLY, LATE] = ['2026-03-01T10:00:00.000Z', '2026-03-01T10:05:00.000Z'];
const about = (name: string, uid = `u${name}`) => ({ kind: 'Pod', namespace: 'ns', name, uid });
const WARNING = { kind: 'Event', type: 'Warning', reason: 'FailedPrepareDynamicResources' };
const event = (fields = {}) => ({
  ...WARNING,
  involvedObject: about('a'),
  message: MESSAGE,
  source: { host: 'n1' },
  lastTimestamp: LATE,
  ...fields,
});
const REFUSAL = { reason: 'TopologyAffinityError', message: 'Resources cannot be allocated with Topology locality' };

it.each([
  ['the core API', [event()]],
  ['a repeat, in any order', [event(), event({ lastTimestamp: EARLY })]],
  [
    'events.k8s.io',
    [
      {
        ...WARNING,
        regarding: about('a'),
        note: MESSAGE,
        deprecatedSource: { host: 'n1' },
        deprecatedLastTimestamp: LATE,
      },
    ],
  ],
  [
    'a series',
    [
      {
        ...WARNING,
        regarding: about('a'),
        note: MESSAGE,
        reportingInstance: 'n1',
        eventTime: EARLY,
        series: { lastObservedTime: '2026-03-01T10:05:00.000000Z' },
      },
    ],
  ],
])('keeps the same, and no message, of %s', async (_, items) => {
  const { evidence } = await read(reading(node([pod('a')]), { kind: 'List', items }));
  const problem = { kind: 'prepare-failed', driver: null, claim: 'c', devices: [], otherClaimUid: null };
  expect(evidence.events.map(({ firstTime, ...rest }) => rest)).toEqual([
    { namespace: 'ns', name: 'a', uid: 'ua', node: 'n1', reason: WARNING.reason, time: LATE, problem, refusal: null },
  ]);
});

it.each([
  { type: 'Normal' },
  { involvedObject: { kind: 'Node', name: 'a' } },
  { reason: 'BackOff', message: 'Back-off restarting failed container' },
  { reason: 'Unhealthy', message: 'Liveness probe failed: open /dev/nvidia0: no such file or directory' },
])('passes over %j', (fields) => {
  expect(eventsEvidence.parse(event(fields))).toEqual([]);
});

it.each([
  ['a pod of the pod list', event(), true, 1],
  ['an earlier pod of its name', event({ involvedObject: about('a', 'old') }), true, 0],
  ['a refused pod that was deleted', event({ involvedObject: about('b'), ...REFUSAL }), true, 1],
  ['a pod that this node refused, without a pod list', event({ involvedObject: about('b'), ...REFUSAL }), false, 1],
  [
    'a pod that another node refused',
    event({ involvedObject: about('b'), ...REFUSAL, source: { host: 'n2' } }),
    false,
    0,
  ],
])('narrows to the node: %s', (_, item, hasPodList, count) => {
  const podList = hasPodList ? [status('a', 'Pending', { uid: 'ua', node: 'n1' })] : null;
  expect(reading(node([pod('a')], { node: 'n1', podList }), item).evidence.events).toHaveLength(count);
});

it("loses no pod list to kubectl's empty list", () => {
  const snapshot = node([pod('a')], { podList: [status('a', 'Running')] });
  expect(reading(snapshot, { kind: 'List', items: [] })).toMatchObject({ podList: [{ name: 'a' }], gaps: [] });
});

it.each([
  ['is Pending with a device', status('a', 'Pending', asking(1, { state: null })), 1],
  ['waits again with a claim', status('a', 'Running', specs({ claims: ['c'], state: 'waiting' })), 1],
  ['is past its deletion deadline', status('a', 'Failed', { ...asking(1), deletionDeadline: EARLY }), 1],
  ['is within its grace period', status('a', 'Running', { ...asking(1), deletionDeadline: '2026-03-02T00:00:00Z' }), 0],
  ['runs', status('a', 'Running', asking(1)), 0],
  ['has finished', status('a', 'Succeeded', asking(1, { state: 'terminated' })), 0],
  ['is Pending without a device', status('a', 'Pending', specs({ state: 'waiting' })), 0],
])('asks kubectl, or not, where a pod %s', (_, only, calls) => {
  const kinds = extraKindsFor(node([], { podList: [only], capturedAt: LATE }));
  expect(kinds.filter((kind) => kind === 'events')).toHaveLength(calls);
});
