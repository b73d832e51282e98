// The hardware, configuration and Node of a made-up machine: CPUs 0-3 on NUMA node 0, and 4-7 on node 1.
import { DEFAULT_CONFIG } from '../../src/evidence/config.ts';
import { parseCpuSet } from '../../src/model/cpu-set.ts';
import { checkpoint, entry, specs, status } from './nodes.ts';

export const GI = 2 ** 30;

export const TWO_NODES = [0, 1].map((numaNode) => ({ numaNode, cpuIds: [0, 1, 2, 3].map((id) => id + 4 * numaNode) }));

export function having(snapshot, evidence) {
  return { ...snapshot, evidence: { ...snapshot.evidence, ...evidence } };
}

/** `gibibytes` of memory on each NUMA node. */
export function hardware(online = '0-7', gibibytes = [8, 8]) {
  const memoryOf = (size) => [{ type: 'memory', bytes: size * GI }];
  const numaNodes = gibibytes.map((size, numaNode) => ({ numaNode, cpuIds: [], memory: memoryOf(size) }));
  return {
    hardware: {
      onlineCpuIds: parseCpuSet(online),
      numaNodes,
      deviceAliases: [],
      absentPciAddresses: [],
      cpusets: [],
      deviceRules: [],
    },
  };
}

export function config(fields = {}) {
  return { config: { ...DEFAULT_CONFIG, cpuPolicy: 'static', memoryPolicy: 'Static', ...fields } };
}

export function nodeObject(kubeletVersion: string, resources = []) {
  return {
    node: [
      { name: 'n1', kubeletVersion, bootId: null, operatingSystem: 'linux', unscheduled: [], peers: [], resources },
    ],
  };
}

/** From pod UIDs to their CPUs. */
export function cpuState(shared: string, pinned: Record<string, string> = {}, policy = 'static') {
  const pods = Object.entries(pinned).map(([uid, set]) => entry(uid, { cpuIds: parseCpuSet(set) }));
  return checkpoint('cpus', pods, { sharedCpuIds: parseCpuSet(shared), policy });
}

/** With the gibibytes that are free of 8 on each NUMA node. */
export function memoryState(free = [8, 8], pods = []) {
  const numaMemory = free.map((size, numaNode) => ({
    numaNode,
    type: 'memory',
    totalBytes: 8 * GI,
    reservedBytes: 0,
    freeBytes: size * GI,
    group: [numaNode],
  }));
  return checkpoint('memory', pods, { policy: 'Static', numaMemory });
}

export function wanting(cpus: number, gibibytes = 1, fields = {}) {
  return { milliCpus: cpus * 1000, memory: [{ type: 'memory', bytes: gibibytes * GI }], ...fields };
}

/** Its UID is its name. */
export function guaranteed(name: string, containers, fields = {}) {
  return status(name, 'Running', { uid: name, qosClass: 'Guaranteed', ...specs(...containers), ...fields });
}
