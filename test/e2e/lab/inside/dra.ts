// Dynamic Resource Allocation: drivers that publish a slice, and prepare whatever a claim was allocated.
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { DRA_DRIVER, DRIVER_POD, NODE } from '../names.ts';
import { until } from '../until.ts';
import { DRA_DRIVERS, type DraDriverName } from '../vendors.ts';
import { api, apiIfFound, ensure } from './api.ts';
import { type AllocatedClaim, CLAIMS } from './claims.ts';
import { runningContainerOf } from './container-history.ts';
import { type Listener, loadService, serve } from './grpc.ts';
import { CDI_DIR, KUBELET_ROOT, MINOR } from './settings.ts';
import { runSystemDaemonSet } from './workloads.ts';

export const SLICES = '/apis/resource.k8s.io/v1/resourceslices';

/** Under each of these the driver goes on publishing its slice. */
export type DraFault = 'unregistered' | 'refuses-prepare' | 'refuses-unprepare';

interface Driver {
  name: DraDriverName;
  fault: DraFault | null;
  /** The UIDs of claims. */
  prepared: Set<string>;
  /** Whether it runs only while the container of its DaemonSet does. */
  followsPod: boolean;
  containerId?: string;
  faultEndsWithPod?: boolean;
  sliceMissingSince?: number;
  isRegistered?: boolean;
  listener?: Listener;
}

interface ClaimsRequest {
  claims: { name: string; uid: string }[];
}

const POLL_MS = 200;

const drivers = new Map<DraDriverName, Driver>();
let sliceDelayMs = 0;

/** Its socket stays in place, so each later kubelet finds the driver by itself. */
export async function startDraDriver(name: DraDriverName = DRA_DRIVER): Promise<void> {
  if (drivers.has(name)) return;
  newDriver(name, false);
  await waitForDraDrivers();
}

/** DRA_DRIVER, which then lives and dies with the pod of the DaemonSet dra-driver. */
export async function runDraDriverAsDaemonSet(): Promise<void> {
  newDriver(DRA_DRIVER, true);
  await runSystemDaemonSet(DRIVER_POD, [`${KUBELET_ROOT}/plugins_registry`, `${KUBELET_ROOT}/plugins`, CDI_DIR]);
  await waitForDraDrivers();
}

/** Starts DRA_DRIVER if need be. Null repairs it, and the kubelet tries again within its `syncFrequency`. */
export async function setDraFault(fault: DraFault | null, { untilPodRestarts = false } = {}): Promise<void> {
  const driver = drivers.get(DRA_DRIVER) ?? newDriver(DRA_DRIVER, false);
  driver.fault = fault;
  driver.faultEndsWithPod = untilPodRestarts;
  await waitForDraDrivers();
}

/** A starting kubelet deletes its node's slices. This is how long the drivers take to publish them again. */
export function setSliceDelay(ms: number): void {
  sliceDelayMs = ms;
}

/** Resolves once each driver has its slice, and is registered unless that is its fault. */
export async function waitForDraDrivers(): Promise<void> {
  for (const driver of drivers.values()) {
    await until(`the DRA driver ${driver.name}`, async () => {
      const isAsWanted = driver.fault === 'unregistered' ? !driver.listener : driver.isRegistered;
      return Boolean(isAsWanted) && hasSlice(driver.name);
    });
  }
}

/** As a reboot empties /run/cdi. The driver writes the file again only when it prepares a claim that is new to it. */
export function loseCdiFile(name: DraDriverName = DRA_DRIVER): void {
  rmSync(cdiFileOf(name), { force: true });
}

export function stopDraDrivers(): void {
  drivers.forEach(unregister);
  drivers.clear();
  sliceDelayMs = 0;
}

function newDriver(name: DraDriverName, followsPod: boolean): Driver {
  if (MINOR < 34) throw new Error('claims need Kubernetes 1.34');
  if (drivers.has(name)) throw new Error(`${name} runs already`);
  const driver: Driver = { name, fault: null, prepared: new Set(), followsPod };
  drivers.set(name, driver);
  void run(driver);
  return driver;
}

async function run(driver: Driver): Promise<void> {
  // `setDraFault` sets the fault of a new driver first.
  await sleep(0);
  while (drivers.get(driver.name) === driver) {
    await reconcile(driver).catch(console.error);
    await sleep(POLL_MS);
  }
  unregister(driver);
}

async function reconcile(driver: Driver): Promise<void> {
  if (driver.followsPod) {
    const running = runningContainerOf(DRIVER_POD);
    if (running !== driver.containerId) {
      unregister(driver);
      if (driver.faultEndsWithPod) driver.fault = null;
      driver.containerId = running;
      return;
    }
    if (!running) return;
  }
  if (driver.fault === 'unregistered') unregister(driver);
  else if (!driver.listener) await register(driver);

  if (await hasSlice(driver.name)) {
    driver.sliceMissingSince = undefined;
    return;
  }
  driver.sliceMissingSince ??= performance.now();
  const isDue = performance.now() - driver.sliceMissingSince >= sliceDelayMs;
  if (isDue && drivers.get(driver.name) === driver) await publishSlice(driver.name);
}

async function register(driver: Driver): Promise<void> {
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
      driver.isRegistered = ok;
    },
    NodePrepareResources: answering(prepare),
    NodeUnprepareResources: answering(unprepare),
  });
}

function unregister(driver: Driver): void {
  driver.listener?.close();
  driver.listener = undefined;
  driver.isRegistered = false;
}

async function hasSlice(name: DraDriverName): Promise<boolean> {
  return (await apiIfFound('GET', `${SLICES}/${NODE}-${name}`)) !== undefined;
}

async function publishSlice(name: DraDriverName): Promise<void> {
  const devices = DRA_DRIVERS[name].devices.map(({ name, uuid, pciAddress }) => ({
    name,
    attributes: { uuid: { string: uuid }, 'resource.kubernetes.io/pciBusID': { string: pciAddress } },
  }));
  const spec = { driver: name, nodeName: NODE, pool: { name: NODE, generation: 1, resourceSliceCount: 1 }, devices };
  await ensure(SLICES, `${NODE}-${name}`, spec);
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
