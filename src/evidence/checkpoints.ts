// The kubelet's checkpoints: of devices, CPUs, memory, DRA claims and the health of DRA devices.
import * as v from 'valibot';
import { parseJsonText } from '../formats/json.ts';
import { isTree, type Tree } from '../formats/tree.ts';
import { listOf, mapOf, textOrNull, validated } from '../formats/validate.ts';
import { pooledId } from '../model/allocation.ts';
import { compareText, indexBy, sortedNumbers, sortedText } from '../model/collections.ts';
import { cpuSetParser } from '../model/cpu-set.ts';
import { type Selector, selectPods } from '../model/filter.ts';
import { checkedId } from '../model/limits.ts';
import { normalisePods } from '../model/normalise.ts';
import { CHECKPOINT_KINDS, type Checkpoint, type NumaMemory } from '../model/schema/checkpoint.ts';
import { cpuOrNumaId, wholeNumber } from '../model/schema/fields.ts';
import type { Claim, Container, Device, MemoryBlock, Pod } from '../model/schema/list.ts';
import { newContainer, newPod } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import type { EvidenceKind } from './kind.ts';
import { readAllocateResponses } from './runtime/allocation.ts';

function entry(uid: string | null, container: Partial<Container>): Pod {
  return newPod({ uid, containers: [newContainer(container)] });
}

function newCheckpoint(kind: Checkpoint['kind'], entries: Pod[], more: Partial<Checkpoint> = {}): Checkpoint {
  const extras = { registered: [], sharedCpuIds: [], policy: null, numaMemory: [], grants: [], claimRequests: [] };
  return { kind, pods: normalisePods(entries), ...extras, unhealthy: [], ...more };
}

/** Newer checkpoints carry their real content as JSON inside a string. */
function embeddedOrWhole(document: Tree, key: string): unknown {
  const embedded = document[key];
  if (typeof embedded !== 'string') return document;
  try {
    return parseJsonText(embedded);
  } catch (error) {
    throw error instanceof Trouble ? new Trouble(`inside .${key}: ${error.message}`) : error;
  }
}

/**
 * The state of the CPU or memory manager. Go matches keys in any case, so they are changed to the schema's spelling.
 */
function managerState<Output>(
  what: string,
  schema: v.GenericSchema<unknown, Output> & { entries: object },
  document: Tree,
): Output {
  const state = embeddedOrWhole(document, 'data');
  const spellings = indexBy(Object.keys(schema.entries), (key) => key.toLowerCase());
  const respelt = Object.entries(state ?? {}).map(([key, value]) => [spellings.get(key.toLowerCase()) ?? key, value]);
  return validated(what, schema, Object.fromEntries(respelt));
}

const NO_TOPOLOGY = '-1';
const idList = v.nullable(v.array(v.string()), []);

const deviceEntry = v.object({
  PodUID: v.string(),
  ContainerName: v.string(),
  ResourceName: v.string(),
  // A flat list through 1.19, then lists by NUMA node.
  DeviceIDs: v.lazy((input) => (Array.isArray(input) || input === null ? idList : mapOf(idList))),
  AllocResp: v.nullish(v.string(), ''),
});

/** kubelet_internal_checkpoint. AllocResp can hold secrets, so only the devices in it are kept. */
const deviceSchema = v.object({
  Data: v.object({
    PodDeviceEntries: v.nullable(v.array(deviceEntry), []),
    RegisteredDevices: v.nullable(mapOf(idList), {}),
  }),
});

function devicesOf(resource: string, ids: string[] | Record<string, string[]>): Device[] {
  return Object.entries(Array.isArray(ids) ? { [NO_TOPOLOGY]: ids } : ids).flatMap(([node, idsOnNode]) => {
    const numaNodes = Number(node) < 0 ? [] : [checkedId(Number(node), 'NUMA node')];
    return idsOnNode.map((id) => ({ resource, id, numaNodes }));
  });
}

export function readDeviceCheckpoint(document: Tree): Checkpoint {
  const { PodDeviceEntries, RegisteredDevices } = validated('device checkpoint', deviceSchema, document).Data;
  const entries = PodDeviceEntries.map((each) =>
    entry(each.PodUID, { name: each.ContainerName, devices: devicesOf(each.ResourceName, each.DeviceIDs) }),
  );
  const registered = Object.entries(RegisteredDevices)
    .map(([resource, ids]) => ({ resource, ids: sortedText(ids) }))
    .sort((a, b) => compareText(a.resource, b.resource));
  const responses = PodDeviceEntries.map(({ PodUID: uid, ContainerName: container, ...each }) => {
    const ids = sortedText(Object.values(each.DeviceIDs).flat());
    return { uid, container, resource: each.ResourceName, ids, base64: each.AllocResp };
  });
  const grants = readAllocateResponses(responses).sort(
    (a, b) => compareText(a.uid, b.uid) || compareText(a.container, b.container) || compareText(a.resource, b.resource),
  );
  return newCheckpoint('devices', entries, { registered, grants });
}

/** cpu_manager_state, formats v1 to v4. */
const cpuSchema = v.object({
  policyName: textOrNull,
  defaultCpuSet: v.string(),
  // By container ID in v1, then by pod UID and container name.
  entries: v.nullish(mapOf(v.union([v.string(), mapOf(v.string())])), {}),
  podEntries: v.nullish(mapOf(v.object({ cpuSet: v.string() })), {}),
});

function readCpuCheckpoint(document: Tree): Checkpoint {
  const state = managerState('CPU checkpoint', cpuSchema, document);
  const parseCpuSet = cpuSetParser();
  const containers = Object.entries(state.entries).flatMap(([key, value]) =>
    typeof value === 'string'
      ? [entry(null, { name: key, cpuIds: parseCpuSet(value) })]
      : Object.entries(value).map(([name, cpuSet]) => entry(key, { name, cpuIds: parseCpuSet(cpuSet) })),
  );
  const pods = Object.entries(state.podEntries).map(([uid, pod]) => newPod({ uid, cpuIds: parseCpuSet(pod.cpuSet) }));
  const more = { policy: state.policyName, sharedCpuIds: parseCpuSet(state.defaultCpuSet) };
  return newCheckpoint('cpus', [...containers, ...pods], more);
}

const block = v.object({ numaAffinity: v.nullable(v.array(cpuOrNumaId), []), type: v.string(), size: wholeNumber });
const blocks = v.nullable(v.array(block), []);

const numaState = v.object({
  cells: listOf(cpuOrNumaId),
  memoryMap: v.nullish(mapOf(v.object({ total: wholeNumber, systemReserved: wholeNumber, free: wholeNumber })), {}),
});

/** memory_manager_state, formats v1 to v3. */
const memorySchema = v.object({
  policyName: v.string(),
  machineState: v.nullish(mapOf(numaState), {}),
  entries: v.nullish(mapOf(mapOf(blocks)), {}),
  podEntries: v.nullish(mapOf(v.object({ memoryBlocks: blocks })), {}),
});

function memoryOf(saved: v.InferOutput<typeof blocks>): MemoryBlock[] {
  return saved.map(({ numaAffinity, type, size }) => ({ type, bytes: size, numaNodes: numaAffinity }));
}

function numaMemoryOf(machineState: Record<string, v.InferOutput<typeof numaState>>): NumaMemory[] {
  return Object.entries(machineState).flatMap(([id, { cells, memoryMap }]) =>
    Object.entries(memoryMap)
      .sort(([a], [b]) => compareText(a, b))
      .map(([type, { total, systemReserved, free }]) => ({
        numaNode: checkedId(Number(id), 'NUMA node'),
        type,
        totalBytes: total,
        reservedBytes: systemReserved,
        freeBytes: free,
        group: sortedNumbers(cells),
      })),
  );
}

function readMemoryCheckpoint(document: Tree): Checkpoint {
  const state = managerState('memory checkpoint', memorySchema, document);
  const containers = Object.entries(state.entries).flatMap(([uid, byName]) =>
    Object.entries(byName).map(([name, saved]) => entry(uid, { name, memory: memoryOf(saved) })),
  );
  const pods = Object.entries(state.podEntries).map(([uid, pod]) =>
    newPod({ uid, memory: memoryOf(pod.memoryBlocks) }),
  );
  const more = { policy: state.policyName, numaMemory: numaMemoryOf(state.machineState) };
  return newCheckpoint('memory', [...containers, ...pods], more);
}

const names = listOf(v.string());

const claimDevice = v.object({
  PoolName: v.string(),
  DeviceName: v.string(),
  ShareID: textOrNull,
  RequestNames: names,
  CDIDeviceIDs: names,
});

const claim = v.object({
  ClaimName: v.string(),
  Namespace: v.string(),
  ClassName: textOrNull,
  PodUIDs: v.nullable(mapOf(v.unknown()), {}),
  CDIDevices: v.nullish(mapOf(names), {}),
  DriverState: v.nullish(mapOf(v.object({ Devices: listOf(claimDevice) })), {}),
});

/** dra_manager_state: `entries` through 1.30, then a list inside `Data`. */
const claimsSchema = v.object({ entries: listOf(claim), ClaimInfoStateList: listOf(claim) });

function claimOf(saved: v.InferOutput<typeof claim>): Claim {
  const unknown = { driver: null, pool: null, device: null, shareId: null, repeats: 1 };
  const unnamed = Object.values(saved.CDIDevices).map((cdi) => ({ ...unknown, cdi }));
  const named = Object.entries(saved.DriverState).flatMap(([driver, { Devices }]) =>
    Devices.map(({ PoolName: pool, DeviceName: device, ShareID, CDIDeviceIDs: cdi }) => {
      return { driver, pool, device, shareId: ShareID || null, cdi, repeats: 1 };
    }),
  );
  const devices = [...unnamed, ...named];
  return { namespace: saved.Namespace, name: saved.ClaimName, className: saved.ClassName || null, devices };
}

function requestsOf(saved: v.InferOutput<typeof claim>): Checkpoint['claimRequests'] {
  const all = Object.entries(saved.DriverState).flatMap(([driver, { Devices }]) =>
    Devices.map(({ PoolName: pool, DeviceName: device, RequestNames: requests }) => {
      return { namespace: saved.Namespace, claim: saved.ClaimName, driver, id: pooledId({ pool, device }), requests };
    }),
  );
  return [...indexBy(all, (each) => JSON.stringify(each)).values()];
}

function readClaimCheckpoint(document: Tree): Checkpoint {
  const state = validated('DRA checkpoint', claimsSchema, embeddedOrWhole(document, 'Data'));
  const all = [...state.entries, ...state.ClaimInfoStateList];
  const entries = all.flatMap((saved) => {
    const claims = [claimOf(saved)];
    return Object.keys(saved.PodUIDs).map((uid) => entry(uid, { claims }));
  });
  return newCheckpoint('claims', entries, { claimRequests: all.flatMap(requestsOf) });
}

const deviceHealth = v.object({ PoolName: v.string(), DeviceName: v.string(), Health: v.string() });
/** dra_health_state. It is written only when a device's health changes, so its times do not show a silent driver. */
const healthSchema = mapOf(v.object({ Devices: v.nullable(mapOf(deviceHealth), {}) }));

export function readHealthCheckpoint(document: unknown): Checkpoint {
  const unhealthy = Object.entries(validated('DRA health checkpoint', healthSchema, document))
    .flatMap(([driver, { Devices }]) =>
      Object.values(Devices)
        .filter(({ Health }) => Health === 'Unhealthy')
        .map(({ PoolName: pool, DeviceName: device }) => ({ driver, id: pooledId({ pool, device }) })),
    )
    .sort((a, b) => compareText(a.driver, b.driver) || compareText(a.id, b.id));
  return newCheckpoint('health', [], { unhealthy });
}

function checkpointReader(tree: unknown): ((tree: Tree) => Checkpoint) | null {
  if (!isTree(tree)) return null;
  const isDriverHealth = (each: unknown): boolean => isTree(each) && Object.keys(each).join() === 'Devices';
  if (Object.keys(tree).length > 0 && Object.values(tree).every(isDriverHealth)) return readHealthCheckpoint;
  if (isTree(tree.Data)) return readDeviceCheckpoint;
  // Go matches keys in any case.
  const keys = Object.keys(tree).map((key) => key.toLowerCase());
  if (keys.includes('defaultcpuset')) return readCpuCheckpoint;
  if (keys.includes('machinestate')) return readMemoryCheckpoint;
  if (typeof tree.Data === 'string' && tree.Data.includes('DRACheckpoint')) return readClaimCheckpoint;
  return tree.version === 'v1' && 'checksum' in tree ? readClaimCheckpoint : null;
}

export function readCheckpoint(document: unknown): Checkpoint {
  const read = checkpointReader(document);
  if (!read) throw new Trouble('it is not a checkpoint');
  return read(document as Tree);
}

function select(checkpoint: Checkpoint, selects: Selector): Checkpoint {
  const pods = selectPods(checkpoint.pods, selects);
  const uids = new Set(pods.map(({ uid }) => uid));
  const grants = checkpoint.grants.filter(
    ({ uid, container, resource }) => uids.has(uid) && selects.container(container) && selects.resource(resource),
  );
  const claimRequests = checkpoint.claimRequests.filter(({ driver }) => selects.resource(driver));
  const unhealthy = checkpoint.unhealthy.filter(({ driver }) => selects.resource(driver));
  return { ...checkpoint, pods, grants, claimRequests, unhealthy };
}

export const checkpointEvidence: EvidenceKind<Checkpoint[]> = {
  scope: 'node',
  recognise: (document: unknown) => checkpointReader(document) !== null,
  parse: (document: unknown) => [readCheckpoint(document)],
  merge: (values) => CHECKPOINT_KINDS.flatMap((kind) => values.flat().findLast((each) => each.kind === kind) ?? []),
  select: (checkpoints: Checkpoint[], selects: Selector) => checkpoints.map((each) => select(each, selects)),
};
