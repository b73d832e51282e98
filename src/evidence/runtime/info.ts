// Reads the verbose part of a container's status. containerd has `config`, which is what the kubelet asked for, and
// `runtimeSpec`. CRI-O has only `runtimeSpec`, and cri-dockerd has neither.
import * as v from 'valibot';
import { isTree, type Tree } from '../../formats/tree.ts';
import { wholeNumber } from '../../model/schema/fields.ts';
import { CPUSET, type Runtime, type RuntimeContainer } from '../../model/schema/runtime.ts';
import { anyOf } from '../../model/vendors.ts';
import { asksForAll, deviceRefsOf, numberedNodes, type Settings } from './device-refs.ts';

// Go leaves out what is empty, or writes null. The items are not validated: on a full node that takes longer than
// parsing them, and only what a vendor's pattern matches is kept.
const list = v.nullish(v.custom<unknown[]>(Array.isArray, 'expected a list'), []);
const annotations = v.nullish(v.custom<Tree>(isTree, 'expected an object'), {});

const config = v.object({
  envs: list,
  mounts: list,
  devices: list,
  CDI_devices: list,
  annotations,
  linux: v.nullish(v.object({ security_context: v.nullish(v.object({ privileged: v.nullish(v.boolean()) })) })),
});

const runtimeSpec = v.object({
  process: v.nullish(v.object({ env: list })),
  mounts: list,
  annotations,
  linux: v.nullish(
    v.object({
      devices: list,
      cgroupsPath: v.nullish(v.string()),
      resources: v.nullish(v.object({ cpu: v.nullish(v.object({ cpus: v.nullish(v.string()) })) })),
    }),
  ),
});

export const infoSchema = v.object({
  pid: v.nullish(wholeNumber),
  privileged: v.nullish(v.boolean()),
  runtimeOptions: v.optional(v.unknown()),
  config: v.nullish(config),
  runtimeSpec: v.nullish(runtimeSpec),
});

export type Info = v.InferOutput<typeof infoSchema>;
type Spec = v.InferOutput<typeof runtimeSpec>;

const SHARED_CPUS = 'OPENSHIFT_SHARED_CPUS';
/** A container has a variable for each port of each Service, so all other variables are dropped early. */
const RELEVANT_VARIABLE = new RegExp(`${anyOf('variable').source}|^${SHARED_CPUS}$`);

/** YAML reads the value `0` as a number. */
function textAt(item: unknown, key: string): string {
  const value = isTree(item) ? item[key] : null;
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}

function pairsOf(tree: Tree): Settings['annotations'] {
  return Object.keys(tree).map((key) => [key, textAt(tree, key)]);
}

function settingsOfConfig(asked: v.InferOutput<typeof config>): Settings {
  return {
    env: asked.envs
      .filter((item) => RELEVANT_VARIABLE.test(textAt(item, 'key')))
      .map((item) => [textAt(item, 'key'), textAt(item, 'value')]),
    mounts: asked.mounts.map((item) => textAt(item, 'container_path')),
    nodes: asked.devices.map((item) => textAt(item, 'host_path')),
    annotations: pairsOf(asked.annotations),
    cdiNames: asked.CDI_devices.map((item) => textAt(item, 'name')),
  };
}

function envOf({ process: started }: Spec): Settings['env'] {
  return (started?.env ?? [])
    .filter(
      (line): line is string => typeof line === 'string' && RELEVANT_VARIABLE.test(line.slice(0, line.indexOf('='))),
    )
    .map((line) => [line.slice(0, line.indexOf('=')), line.slice(line.indexOf('=') + 1)]);
}

/** A block device is a volume. */
function nodesOf({ linux }: Spec): string[] {
  return linux?.devices.flatMap((item) => (textAt(item, 'type') === 'b' ? [] : textAt(item, 'path'))) ?? [];
}

function settingsOfSpec(spec: Spec): Settings {
  return {
    env: envOf(spec),
    mounts: spec.mounts.map((item) => textAt(item, 'destination')),
    nodes: nodesOf(spec),
    annotations: pairsOf(spec.annotations),
    cdiNames: [],
  };
}

/** Under systemd the path is `slice:prefix:name`. */
function usesSystemdCgroup({ runtimeOptions, runtimeSpec: spec }: Info): boolean | null {
  if (isTree(runtimeOptions) && runtimeOptions.systemd_cgroup === true) return true;
  const path = spec?.linux?.cgroupsPath;
  return path ? path.split(':').length === 3 : null;
}

function givenBy(info: Info): RuntimeContainer['given'] {
  const spec = info.runtimeSpec;
  const settings = info.config ? settingsOfConfig(info.config) : spec && settingsOfSpec(spec);
  if (!settings) return null;
  const isPrivileged = Boolean(info.privileged || info.config?.linux?.security_context?.privileged);
  // Only the spec has the image's variables, and what CDI made of them.
  const env = spec ? envOf(spec) : settings.env;
  const seesAll = !isPrivileged && asksForAll({ ...settings, env });
  // The spec lists every device of the host for a privileged container, and every GPU for CDI's `all`.
  const listsAllNodes = !info.config && (isPrivileged || asksForAll({ ...settings, env: [], mounts: [] }));
  return {
    ...deviceRefsOf(listsAllNodes ? { ...settings, nodes: [] } : settings),
    isPrivileged,
    seesAll,
    specNodes: spec && !isPrivileged ? numberedNodes(nodesOf(spec)) : null,
    usesSystemdCgroup: usesSystemdCgroup(info),
    sharesCpus: env.some(([key]) => key === SHARED_CPUS),
  };
}

export function runtimeNameOf(info: Info): Runtime['name'] {
  if (info.config) return 'containerd';
  return info.runtimeSpec ? 'cri-o' : null;
}

type RunDetails = Pick<RuntimeContainer, 'pid' | 'cpuset' | 'given'>;

export const NO_DETAILS: RunDetails = { pid: null, cpuset: null, given: null };

export function asCpuset(text: string | null | undefined): string | null {
  return text && CPUSET.test(text) ? text : null;
}

/** The cpuset in `config` is not used, because it does not follow the kubelet's updates. */
export function detailsOf(state: RuntimeContainer['state'], info: Info, statusCpuset?: string | null): RunDetails {
  const cpuset = asCpuset(statusCpuset) ?? asCpuset(info.runtimeSpec?.linux?.resources?.cpu?.cpus);
  return state === 'running' ? { pid: info.pid || null, cpuset, given: givenBy(info) } : { ...NO_DETAILS, cpuset };
}
