// Dynamic Resource Allocation: a driver that prepares whatever a claim was allocated, and pods that use it.
import { DRA_DRIVER, NODE } from '../names.ts';
import { until } from '../until.ts';
import { api, DEFAULT_PODS, type Pod } from './api.ts';
import { type Listener, loadService, serve } from './grpc.ts';
import { createPod, waitPhase } from './pods.ts';
import { KUBELET_ROOT, MINOR } from './settings.ts';

const CLAIMS = '/apis/resource.k8s.io/v1/namespaces/default/resourceclaims';
const DRIVER_SOCKET = `${KUBELET_ROOT}/plugins_registry/${DRA_DRIVER}.sock`;

interface AllocatedClaim {
  status: { allocation: { devices: { results: { request: string; pool: string; device: string }[] } } };
}

interface ClaimsRequest {
  claims: { name: string; uid: string }[];
}

let driver: Listener | undefined;

/** Runs a pod with a ResourceClaim of the same name, which holds these devices. */
export async function runClaimPod(name: string, deviceNames: string[]): Promise<void> {
  if (MINOR < 34) throw new Error('claims need Kubernetes 1.34');
  if (!driver) await startDraDriver();

  // The lab does the scheduler's part, and binds the pod last so that the kubelet never sees it without its claim.
  const pod = await createPod(
    name,
    { resources: { claims: [{ name }] } },
    { nodeName: undefined, schedulerName: 'lab', resourceClaims: [{ name, resourceClaimName: name }] },
  );
  await allocateClaim(pod, deviceNames);
  await api('POST', `${DEFAULT_PODS}/${name}/binding`, { metadata: { name }, target: { kind: 'Node', name: NODE } });
  await waitPhase(name, 'Running');
}

export function stopDraDriver(): void {
  driver?.close();
  driver = undefined;
}

async function allocateClaim({ metadata: { name, uid } }: Pod, deviceNames: string[]): Promise<void> {
  const request = 'devices';
  const exactly = { deviceClassName: 'accel', allocationMode: 'ExactCount', count: deviceNames.length };
  await api('POST', CLAIMS, { metadata: { name }, spec: { devices: { requests: [{ name: request, exactly }] } } });

  const results = deviceNames.map((device) => ({ request, driver: DRA_DRIVER, pool: NODE, device }));
  await api('PATCH', `${CLAIMS}/${name}/status`, {
    status: { allocation: { devices: { results } }, reservedFor: [{ resource: 'pods', name, uid }] },
  });
}

/** Its socket stays in place, so each later kubelet finds the driver by itself. */
async function startDraDriver(): Promise<void> {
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
}

async function prepare({ claims }: ClaimsRequest): Promise<object> {
  const prepared: Record<string, object> = {};
  for (const { name, uid } of claims) {
    const { status } = await api<AllocatedClaim>('GET', `${CLAIMS}/${name}`);
    const devices = status.allocation.devices.results.map(({ request, pool, device }) => ({
      requests: [request],
      pool,
      device,
      cdi: [`${DRA_DRIVER}/accel=${device}`],
    }));
    prepared[uid] = { devices };
  }
  return { claims: prepared };
}
