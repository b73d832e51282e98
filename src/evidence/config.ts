// Reads the kubelet's policies and reservations from its configuration file or /configz. Other keys are ignored.
import * as v from 'valibot';
import { isTree } from '../formats/tree.ts';
import { mapOf, validated } from '../formats/validate.ts';
import { compareText } from '../model/collections.ts';
import { parseCpuSet } from '../model/cpu-set.ts';
import { parseQuantity } from '../model/quantity.ts';
import type { Config } from '../model/schema/config.ts';
import { cpuOrNumaId } from '../model/schema/fields.ts';
import type { EvidenceKind } from './kind.ts';

export const DEFAULT_CONFIG: Config = {
  cpuPolicy: 'none',
  memoryPolicy: 'None',
  topologyPolicy: 'none',
  topologyScope: 'container',
  reservedCpuIds: [],
  reservedMemory: [],
  cpuOptions: {},
  gates: {},
};

const GATES = /^(KubeletPodResources|PodLevelResource|DynamicResourceAllocation)/;

const word = v.nullish(v.string(), '');
const scalar = v.pipe(v.union([v.string(), v.number(), v.boolean()]), v.transform(String));
const switches = v.nullish(mapOf(scalar), {});
const bytes = v.pipe(
  scalar,
  v.transform((quantity) => parseQuantity(quantity)),
  v.number('expected a quantity such as 1Gi'),
);

const fileSchema = v.object({
  cpuManagerPolicy: word,
  cpuManagerPolicyOptions: switches,
  memoryManagerPolicy: word,
  topologyManagerPolicy: word,
  topologyManagerScope: word,
  reservedSystemCPUs: v.nullish(scalar, null),
  reservedMemory: v.nullish(v.array(v.object({ numaNode: v.optional(cpuOrNumaId, 0), limits: mapOf(bytes) }))),
  featureGates: switches,
});

function switchesOf(values: Record<string, string>, names: RegExp): Record<string, boolean> {
  const kept = Object.entries(values).filter(([name]) => names.test(name));
  return Object.fromEntries(kept.map(([name, value]) => [name, /^(1|t|true)$/i.test(value)]));
}

export function readConfig(document: unknown): Config {
  const file = validated('kubelet configuration', fileSchema, document);
  const reservedMemory = file.reservedMemory
    ?.flatMap(({ numaNode, limits }) => Object.entries(limits).map(([type, bytes]) => ({ numaNode, type, bytes })))
    .sort((a, b) => a.numaNode - b.numaNode || compareText(a.type, b.type));
  return {
    cpuPolicy: file.cpuManagerPolicy || null,
    memoryPolicy: file.memoryManagerPolicy || null,
    topologyPolicy: file.topologyManagerPolicy || null,
    topologyScope: file.topologyManagerScope || null,
    reservedCpuIds: typeof file.reservedSystemCPUs === 'string' ? parseCpuSet(file.reservedSystemCPUs) : null,
    reservedMemory: reservedMemory ?? null,
    cpuOptions: switchesOf(file.cpuManagerPolicyOptions, /^[a-z-]+$/),
    gates: switchesOf(file.featureGates, GATES),
  };
}

/** Merges as the kubelet merges drop-ins into its file: a list is replaced, and a map is extended. */
export function layered(layers: Config[]): Config {
  return layers.reduce((under, over) => ({
    cpuPolicy: over.cpuPolicy ?? under.cpuPolicy,
    memoryPolicy: over.memoryPolicy ?? under.memoryPolicy,
    topologyPolicy: over.topologyPolicy ?? under.topologyPolicy,
    topologyScope: over.topologyScope ?? under.topologyScope,
    reservedCpuIds: over.reservedCpuIds ?? under.reservedCpuIds,
    reservedMemory: over.reservedMemory ?? under.reservedMemory,
    cpuOptions: { ...under.cpuOptions, ...over.cpuOptions },
    gates: { ...under.gates, ...over.gates },
  }));
}

/** People paste only the lines that matter, without `kind`. */
function isConfig(document: unknown): boolean {
  if (!isTree(document)) return false;
  if (document.kind !== undefined) return document.kind === 'KubeletConfiguration';
  return isTree(document.kubeletconfig) || 'cpuManagerPolicy' in document || 'memoryManagerPolicy' in document;
}

/** /configz has the flags applied, so what it leaves out has its default. */
function parse(document: unknown): Config {
  const running = isTree(document) ? document.kubeletconfig : undefined;
  return running ? layered([DEFAULT_CONFIG, readConfig(running)]) : readConfig(document);
}

export const configEvidence: EvidenceKind<Config> = {
  scope: 'node',
  recognise: isConfig,
  parse,
  merge: layered,
};
