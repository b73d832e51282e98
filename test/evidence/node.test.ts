import { expect, it } from 'vitest';
import { nodeEvidence } from '../../src/evidence/node.ts';
import { GPU, node } from '../support/nodes.ts';

const object = (name: string, bootID: string) => ({
  kind: 'Node',
  metadata: { name, annotations: { token: 'made-up-secret' } },
  spec: { unschedulable: true },
  status: {
    conditions: [
      { type: 'KernelDeadlock', status: 'True', lastHeartbeatTime: '2026-03-01T11:00:00Z' },
      { type: 'Ready', status: 'Unknown', lastHeartbeatTime: '2026-03-01T10:00:00Z' },
    ],
    capacity: { cpu: '8', memory: '16Gi', [GPU]: '1k' },
    allocatable: { cpu: '7500m', [GPU]: '999' },
    nodeInfo: { kubeletVersion: 'v1.34.3', bootID, operatingSystem: 'linux' },
  },
});

it('keeps the version, the boot ID and the counts of devices', () => {
  expect(nodeEvidence.parse(object('a', '1'))).toEqual([
    {
      name: 'a',
      kubeletVersion: 'v1.34.3',
      bootId: '1',
      operatingSystem: 'linux',
      isReady: false,
      isCordoned: true,
      isLeaving: false,
      isPluginPaused: false,
      hasGpu: false,
      createdAt: null,
      readyChangedAt: null,
      instanceType: null,
      gpuSettings: null,
      listedAt: null,
      peers: [],
      unscheduled: [],
      reportedAt: '2026-03-01T10:00:00Z',
      resources: [{ resource: GPU, capacity: 1000, allocatable: 999 }],
    },
  ]);
});

it.each([
  ['its name', { node: 'b', bootId: '1' }, ['a', 'b', 'c'], 'b'],
  ['its boot ID', { node: 'host', bootId: '1' }, ['a', 'b', 'c'], 'a'],
  ['a boot ID that two share', { node: 'host', bootId: '2' }, ['a', 'b', 'c'], undefined],
  ['another name', { node: 'host', bootId: null }, ['a'], undefined],
  ['nothing, among one', { node: null, bootId: null }, ['a'], 'a'],
  ['nothing, among two', { node: null, bootId: null }, ['a', 'b'], undefined],
])('picks the Node of a snapshot that has %s', (_, fields, names, expected) => {
  const items = names.map((name) => object(name, name === 'a' ? '1' : '2'));
  expect(nodeEvidence.forNode(nodeEvidence.parse({ kind: 'List', items }), node([], fields))?.[0].name).toBe(expected);
});
