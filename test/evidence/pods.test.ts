import { describe, expect, it } from 'vitest';
import { podsEvidence } from '../../src/evidence/pods/index.ts';
import { entry, gpus, node, pod, status } from '../support/nodes.ts';

const read = (spec: object, podStatus = {}) =>
  podsEvidence.parse({ kind: 'Pod', metadata: { name: 'p' }, spec, status: podStatus })[0];

describe('the class of a pod whose status has none', () => {
  const limits = { cpu: '2', memory: '1Gi' };
  it.each([
    [{ limits }, [], 'Guaranteed'],
    [{ limits, requests: { cpu: '2000m', memory: '1024Mi' } }, [], 'Guaranteed'],
    [{ limits, requests: { cpu: '1' } }, [], null],
    [{ limits: { cpu: '2' } }, [], null],
    [{ limits }, [{ name: 'init' }], null],
  ])('with %j and init containers %j is %s', (resources, initContainers, qosClass) => {
    expect(read({ containers: [{ name: 'main', resources }], initContainers })).toMatchObject({ qosClass });
  });
});

it('ties an extended resource that DRA provides to its claim, in its own container only', () => {
  const requestMappings = [{ containerName: 'main', resourceName: 'example.com/gpu', requestName: 'r0' }];
  const containers = [{ name: 'main', resources: { limits: { 'example.com/gpu': 1 } } }, { name: 'other' }];
  expect(
    read({ containers }, { extendedResourceClaimStatus: { resourceClaimName: 'c', requestMappings } }),
  ).toMatchObject({
    claimNames: [{ alias: 'c', name: 'c' }],
    containers: [{ requests: [], claimRequests: [{ alias: 'c', request: 'r0' }] }, { claimRequests: [] }],
  });
});

it("takes one node's list for checkpoints that name no pod and no node, but not for a node with other pods", () => {
  const list = [status('new', 'Running', { node: 'a', uid: 'u2' })];
  const ofCheckpoints = node([entry('u1', gpus('G0'))]);
  expect(podsEvidence.forNode(list, ofCheckpoints)).toEqual(list);
  expect(podsEvidence.forNode([...list, status('x', 'Running', { node: 'b' })], ofCheckpoints)).toBeNull();
  expect(podsEvidence.forNode(list, node([pod('old')]))).toBeNull();
});
