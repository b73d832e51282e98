// ResourceClaims: templates for the real scheduler, and its part played by hand for a lab without one.
import { DRA_DRIVER, NODE } from '../names.ts';
import type { DraDriverName } from '../vendors.ts';
import { api, apiIfFound, ensure, type Pod } from './api.ts';

export const CLAIMS = '/apis/resource.k8s.io/v1/namespaces/default/resourceclaims';

export interface Claim {
  name: string;
  devices: string[];
  driver?: DraDriverName;
}

export interface AllocatedClaim {
  metadata: { name: string };
  status: {
    allocation: { devices: { results: { request: string; pool: string; device: string }[] } };
    reservedFor?: { uid: string }[];
  };
}

export function claimTemplateName(count: number): string {
  return `accel-x${count}`;
}

/** Also makes the class `accel`, which has the devices of DRA_DRIVER. */
export async function ensureClaimTemplate(count: number): Promise<void> {
  const selectors = [{ cel: { expression: `device.driver == "${DRA_DRIVER}"` } }];
  await ensure('/apis/resource.k8s.io/v1/deviceclasses', 'accel', { selectors });
  await ensure('/apis/resource.k8s.io/v1/namespaces/default/resourceclaimtemplates', claimTemplateName(count), {
    spec: { devices: { requests: [{ name: 'devices', exactly: { deviceClassName: 'accel', count } }] } },
  });
}

/** A claim that exists already is shared with the pods that have it. */
export async function allocateClaim({ name, devices, driver = DRA_DRIVER }: Claim, { metadata }: Pod): Promise<void> {
  const request = 'devices';
  const exactly = { deviceClassName: 'accel', allocationMode: 'ExactCount', count: devices.length };
  const claim =
    (await apiIfFound<AllocatedClaim>('GET', `${CLAIMS}/${name}`)) ??
    (await api<AllocatedClaim>('POST', CLAIMS, {
      metadata: { name },
      spec: { devices: { requests: [{ name: request, exactly }] } },
    }));

  const allocation = {
    devices: { results: devices.map((device) => ({ request, driver, pool: NODE, device })) },
    nodeSelector: { nodeSelectorTerms: [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [NODE] }] }] },
  };
  const reservedFor = [
    ...(claim.status.reservedFor ?? []),
    { resource: 'pods', name: metadata.name, uid: metadata.uid },
  ];
  await api('PATCH', `${CLAIMS}/${name}/status`, { status: { allocation, reservedFor } });
}
