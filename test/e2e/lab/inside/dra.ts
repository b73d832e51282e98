// Dynamic Resource Allocation: drivers that publish a slice, and prepare whatever a claim was allocated.
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { DRA_DRIVER, NODE } from '../names.ts';
import { until } from '../until.ts';
import { DRA_DRIVERS, type DraDriverName } from '../vendors.ts';
import { api, apiIfFound } from './api.ts';
import { type AllocatedClaim, CLAIMS } from './claims.ts';
import { type Listener, loadService, serve } from './grpc.ts';
import { CDI_DIR, KUBELET_ROOT, MINOR } from './settings.ts';

export const SLICES = '/apis/resource.k8s.io/v1/resourceslices';

/** Under each of these the driver goes on publishing its slice. */
export type DraFault = 'unregistered' | 'refuses-prepare' | 'refuses-unprepare';

interface Driver {
  name: DraDriverName;
  fault: DraFault | null;
  /** The UIDs of claims. */
  prepared: Set<string>;
  publisher: NodeJS.Timeout;
  listener?: Listener;
}

interface ClaimsRequest {
  claims: { name: string; uid: string }[];
}

const drivers = new Map<DraDriverName, Driver>();

/** Its socket stays in place, so each later kubelet finds the driver by itself. */
export async function startDraDriver(name: DraDriverName = DRA_DRIVER): Promise<void> {
  if (!drivers.has(name)) await setDraFault(null, name);
}

/** Starts the driver if need be. Null mends it, and the kubelet tries again within its `syncFrequency`. */
export async function setDraFault(fault: DraFault | null, name: DraDriverName = DRA_DRIVER): Promise<void> {
  const driver = drivers.get(name) ?? newDriver(name);
  driver.fault = fault;
  if (fault === 'unregistered') unregister(driver);
  else if (!driver.listener) await register(driver);
  await publishSlice(name);
}

/** As a reboot empties /run/cdi. The driver writes the file again only when it prepares a claim that is new to it. */
export function loseCdiFile(name: DraDriverName = DRA_DRIVER): void {
  rmSync(cdiFileOf(name), { force: true });
}

export function stopDraDrivers(): void {
  for (const driver of drivers.values()) {
    clearInterval(driver.publisher);
    unregister(driver);
  }
  drivers.clear();
}

function newDriver(name: DraDriverName): Driver {
  if (MINOR < 34) throw new Error('claims need Kubernetes 1.34');
  // A starting kubelet deletes its node's slices, and a driver puts them back.
  const publisher = setInterval(() => publishSlice(name).catch(console.error), 500);
  const driver: Driver = { name, fault: null, prepared: new Set(), publisher };
  drivers.set(name, driver);
  return driver;
}

async function register(driver: Driver): Promise<void> {
  let registered = false;
  const services = [
    loadService('dra', 'k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin'),
    loadService('registration', 'pluginregistration.Registration'),
  ];
  const answering =
    (answer: typeof prepare | typeof unprepare) =>
    async ({ claims }: ClaimsRequest) => ({
      claims: Object.fromEntries(
        await Promise.all(claims.map(async ({ name, uid }) => [uid, await answer(driver, uid, name)])),
      ),
    });
  driver.listener = await serve(`${KUBELET_ROOT}/plugins_registry/${driver.name}.sock`, services, {
    GetInfo: () => ({ type: 'DRAPlugin', name: driver.name, versions: ['v1.DRAPlugin'] }),
    NotifyRegistrationStatus({ ok }: { ok: boolean }) {
      registered = ok;
    },
    NodePrepareResources: answering(prepare),
    NodeUnprepareResources: answering(unprepare),
  });
  await until('the DRA driver to register', () => registered);
}

function unregister(driver: Driver): void {
  driver.listener?.close();
  driver.listener = undefined;
}

async function publishSlice(name: DraDriverName): Promise<void> {
  const path = `${SLICES}/${NODE}-${name}`;
  if (await apiIfFound('GET', path)) return;
  const devices = DRA_DRIVERS[name].devices.map(({ name, uuid, pciAddress }) => ({
    name,
    attributes: { uuid: { string: uuid }, 'resource.kubernetes.io/pciBusID': { string: pciAddress } },
  }));
  const spec = { driver: name, nodeName: NODE, pool: { name: NODE, generation: 1, resourceSliceCount: 1 }, devices };
  // The timer may have come first.
  await api('POST', SLICES, { metadata: { name: `${NODE}-${name}` }, spec }).catch(() => api('GET', path));
}

async function prepare({ name, fault, prepared }: Driver, uid: string, claim: string): Promise<object> {
  if (fault === 'refuses-prepare') return { error: 'the device did not answer its reset' };
  const { status } = await api<AllocatedClaim>('GET', `${CLAIMS}/${claim}`);
  if (!prepared.has(uid)) writeCdiFile(name);
  prepared.add(uid);
  return {
    devices: status.allocation.devices.results.map(({ request, pool, device }) => ({
      requests: [request],
      pool,
      device,
      cdi: [`${DRA_DRIVERS[name].cdiKind}=${device}`],
    })),
  };
}

function unprepare({ fault, prepared }: Driver, uid: string): object {
  if (fault === 'refuses-unprepare') return { error: 'the device is busy' };
  prepared.delete(uid);
  return {};
}

function writeCdiFile(driver: DraDriverName): void {
  const { cdiKind, devices } = DRA_DRIVERS[driver];
  const spec = {
    cdiVersion: '0.5.0',
    kind: cdiKind,
    devices: devices.map(({ name, node }) => ({ name, containerEdits: { deviceNodes: [{ ...node, type: 'c' }] } })),
  };
  mkdirSync(CDI_DIR, { recursive: true });
  // containerd must not read half a file.
  writeFileSync(`${CDI_DIR}/draft`, JSON.stringify(spec));
  renameSync(`${CDI_DIR}/draft`, cdiFileOf(driver));
}

function cdiFileOf(driver: DraDriverName): string {
  return `${CDI_DIR}/${driver}.json`;
}
