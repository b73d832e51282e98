import { expect, it } from 'vitest';
import { kubeletOf, releaseOf } from '../../src/view/kubelet.ts';
import { withCheckpoints } from '../support/analysis.ts';
import { config, cpuState, having, memoryState, nodeObject } from '../support/machines.ts';
import { allocatable, cpus, memory, node } from '../support/nodes.ts';

const policies = (name) => ({ cpuPolicy: name, memoryPolicy: name, topologyPolicy: name });
const FILES = { ...config(policies('configured')), ...nodeObject('v1.33.4') };
const LOG = { log: { starts: [{ time: null, version: 'v1.34.3', events: [], ...policies('logged') }] } };
const PINNING = node([], allocatable({ ...cpus(1), ...memory(1) }));
const RECORDED = withCheckpoints(PINNING, [cpuState('', {}, 'none'), memoryState()]);

it.each([
  ['nothing', node([], allocatable({})), { node: [] }, [null, null, null, null]],
  ['the configuration and the Node', node([]), FILES, ['v1.33.4', 'configured', 'configured', 'configured']],
  ['what it offers, before those', PINNING, FILES, ['v1.33.4', 'static', 'Static', 'configured']],
  ['its log, before that', PINNING, { ...FILES, ...LOG }, ['v1.34.3', 'logged', 'logged', 'logged']],
  ['its checkpoints, before all', RECORDED, { ...FILES, ...LOG }, ['v1.34.3', 'none', 'Static', 'logged']],
])('knows the version and the CPU, memory and topology policies by %s', (_, snapshot, evidence, expected) => {
  const { version, cpuPolicy, memoryPolicy, topologyPolicy } = kubeletOf(having(snapshot, evidence));
  expect([version, cpuPolicy, memoryPolicy, topologyPolicy]).toEqual(expected);
});

it.each([
  ['v1.27.16-eks-1234', { minor: 27, patch: 16 }],
  ['1.34.3', { minor: 34, patch: 3 }],
  ['v11.2.3', null],
  [null, null],
])('reads the release of %s', (version, release) => {
  expect(releaseOf(version)).toEqual(release);
});
