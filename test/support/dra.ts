// ResourceClaims and ResourceSlices as kubectl prints them, and nodes that have read them.
import { withEvidence } from '../../src/evidence/join.ts';
import { evidenceValuesIn, mergeEvidence } from '../../src/evidence/table.ts';
import type { Snapshot } from '../../src/model/schema/snapshot.ts';
import { withPodList } from './analysis.ts';
import { claim, specs, status } from './nodes.ts';

export const DRIVER = 'dra.example.com';

/** A claim in `ns`. A device is its name, or fields of its result. */
export function claimObject(name: string, devices: (string | object)[], pods: string[] = [], node?: string) {
  const results = devices.map((each) => ({
    request: 'r',
    driver: DRIVER,
    pool: 'pool',
    ...(typeof each === 'string' ? { device: each } : each),
  }));
  const matchFields = [{ key: 'metadata.name', operator: 'In', values: [node] }];
  return {
    kind: 'ResourceClaim',
    metadata: { name, namespace: 'ns' },
    spec: { devices: {} },
    status: {
      allocation: { devices: { results }, nodeSelector: node && { nodeSelectorTerms: [{ matchFields }] } },
      reservedFor: pods.map((pod) => ({ resource: 'pods', name: pod, uid: `uid-${pod}` })),
    },
  };
}

export function sliceObject(devices: (string | object)[], spec = {}, name = 'slice') {
  return {
    kind: 'ResourceSlice',
    metadata: { name },
    spec: {
      driver: DRIVER,
      nodeName: 'n1',
      pool: { name: 'pool', generation: 1 },
      devices: devices.map((each) => (typeof each === 'string' ? { name: each } : each)),
      ...spec,
    },
  };
}

export const NO_CLAIMS = { kind: 'ResourceClaimList', items: [] };

export function nodeObject(kubeletVersion: string) {
  return { kind: 'Node', metadata: { name: 'n1' }, status: { nodeInfo: { kubeletVersion } } };
}

/** Adds documents as `--with` does. */
export function reading(snapshot: Snapshot, ...documents: object[]): Snapshot {
  return withEvidence(snapshot, mergeEvidence(documents.flatMap(evidenceValuesIn)));
}

/** A container's claim with several devices, as List has it. */
export function claimingAll(name: string, ...devices: string[]) {
  return { claims: [{ ...claim(name, ''), devices: devices.flatMap((device) => claim(name, device).devices) }] };
}

/** A container of a pod list that names claims, as `c` or `c/request`. */
export function naming(name: string, ...references: string[]) {
  const claimRequests = references.map((each) => ({
    alias: `my-${each.split('/')[0]}`,
    request: each.split('/')[1] ?? null,
  }));
  return { name, claimRequests, claims: [...new Set(claimRequests.map(({ alias }) => alias))] };
}

/** A running pod of a pod list. The claim behind the alias `my-c` is `c`. */
export function runningWith(name: string, containers: object[], fields = {}) {
  const spec = specs(...containers);
  const aliases = new Set(spec.containers.flatMap(({ claims }) => claims));
  const claimNames = [...aliases].map((alias: string) => ({ alias, name: alias.slice(3) }));
  return status(name, 'Running', { uid: `uid-${name}`, claimNames, ...spec, ...fields });
}

/** Pod `a`, whose one container names these claims. */
export function withAsker(snapshot: Snapshot, ...references: string[]): Snapshot {
  return withPodList(snapshot, [runningWith('a', [naming('main', ...references)])]);
}

export function taintRule(deviceSelector?: object, effect = 'NoExecute') {
  return { kind: 'DeviceTaintRule', spec: { deviceSelector, taint: { key: 'broken', value: 'ecc', effect } } };
}
