// Dynamic Resource Allocation: a driver that publishes four devices, and prepares whatever a claim was allocated.
import { DRA_DRIVER, NODE } from '../names.ts';
import { until } from '../until.ts';
import { api, apiIfFound, type Pod } from './api.ts';
import { type Listener, loadService, serve } from './grpc.ts';
import { KUBELET_ROOT, MINOR } from './settings.ts';

const CLAIMS = '/apis/resource.k8s.io/v1/namespaces/default/resourceclaims';
export const SLICES = '/apis/resource.k8s.io/v1/resourceslices';
const DRIVER_SOCKET = `${KUBELET_ROOT}/plugins_registry/${DRA_DRIVER}.sock`;
const NUMBERS = [0, 1, 2, 3];

export const DRA_CDI_SPEC = {
  cdiVersion: '0.5.0',
  kind: `${DRA_DRIVER}/accel`,
  devices: NUMBERS.map((minor) => ({
    name: `accel-${minor}`,
    containerEdits: { deviceNodes: [{ path: `/dev/accel/accel${minor}`, type: 'c', major: 261, minor }] },
  })),
};

const SLICE = {
  metadata: { name: NODE },
  spec: {
    driver: DRA_DRIVER,
    nodeName: NODE,
    pool: { name: NODE, generation: 1, resourceSliceCount: 1 },
    devices: NUMBERS.map((number) => ({
      name: `accel-${number}`,
      attributes: {
        uuid: { string: `ACCEL-0000000${number}-1111-2222-3333-444444444444` },
        'resource.kubernetes.io/pciBusID': { string: `0000:8${number}:00.0` },
      },
    })),
  },
};

export interface Claim {
  name: string;
  devices: string[];
}

interface AllocatedClaim {
  status: {
    allocation: { devices: { results: { request: string; pool: string; device: string }[] } };
    reservedFor?: object[];
  };
}

interface ClaimsRequest {
  claims: { name: string; uid: string }[];
}

let driver: Listener | undefined;
let publisher: NodeJS.Timeout | undefined;

export function stopDraDriver(): void {
  clearInterval(publisher);
  driver?.close();
  driver = undefined;
}

/** The scheduler's part. A claim that exists already is shared with the pods that have it. */
export async function allocateClaim({ name, devices }: Claim, { metadata }: Pod): Promise<void> {
  const request = 'devices';
  const exactly = { deviceClassName: 'accel', allocationMode: 'ExactCount', count: devices.length };
  const claim =
    (await apiIfFound<AllocatedClaim>('GET', `${CLAIMS}/${name}`)) ??
    (await api<AllocatedClaim>('POST', CLAIMS, {
      metadata: { name },
      spec: { devices: { requests: [{ name: request, exactly }] } },
    }));

  const results = devices.map((device) => ({ request, driver: DRA_DRIVER, pool: NODE, device }));
  const reservedFor = [
    ...(claim.status.reservedFor ?? []),
    { resource: 'pods', name: metadata.name, uid: metadata.uid },
  ];
  await api('PATCH', `${CLAIMS}/${name}/status`, { status: { allocation: { devices: { results } }, reservedFor } });
}

/** Its socket stays in place, so each later kubelet finds the driver by itself. */
export async function startDraDriver(): Promise<void> {
  if (MINOR < 34) throw new Error('claims need Kubernetes 1.34');
  if (driver) return;
  let registered = false;
  const services = [
    loadService('dra', 'k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin'),
    loadService('registration', 'pluginregistration.Registration'),
  ];
  driver = await serve(DRIVER_SOCKET, services, {
    GetInfo: () => ({ type: 'DRAPlugin', name: DRA_DRIVER, versions: ['v1.DRAPlugin'] }),
    NotifyRegistrationStatus({ ok }: { ok: boolean }) {
      registered = ok;
    },
    NodePrepareResources: prepare,
    NodeUnprepareResources: ({ claims }: ClaimsRequest) => ({
      claims: Object.fromEntries(claims.map(({ uid }) => [uid, {}])),
    }),
  });
  await until('the DRA driver to register', () => registered);
  await publishSlice();
  // A starting kubelet deletes its node's slices, and a driver puts them back.
  publisher = setInterval(() => publishSlice().catch(console.error), 500);
}

async function publishSlice(): Promise<void> {
  if (!(await apiIfFound('GET', `${SLICES}/${NODE}`))) await api('POST', SLICES, SLICE);
}

async function prepare({ claims }: ClaimsRequest): Promise<object> {
  const prepared: Record<string, object> = {};
  for (const { name, uid } of claims) {
    const { status } = await api<AllocatedClaim>('GET', `${CLAIMS}/${name}`);
    const devices = status.allocation.devices.results.map(({ request, pool, device }) => ({
      requests: [request],
      pool,
      device,
      cdi: [`${DRA_CDI_SPEC.kind}=${device}`],
    }));
    prepared[uid] = { devices };
  }
  return { claims: prepared };
}
