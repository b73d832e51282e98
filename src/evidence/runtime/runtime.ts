// All that is kept of the container runtime's answers: nothing here can hold a secret.
import * as v from 'valibot';
import { maybeText, text, wholeNumber } from '../../formats/validate.ts';
import { compareText, groupsOf, indexBy } from '../../model/collections.ts';

/** In the order of the CRI's enum. */
export const RUNTIME_STATES = ['created', 'running', 'exited', 'unknown'] as const;

/** The devices that a plugin's answer, or a container's configuration, speaks of. */
export interface DeviceMarks {
  /** Only those that a vendor's table entry knows, such as `/dev/dri/renderD128`. */
  deviceNodes: string[];
  /** IDs, GPU numbers and CDI names. */
  deviceNames: string[];
}

export interface Given extends DeviceMarks {
  isPrivileged: boolean;
  /** It asks for every GPU of the node. */
  seesAll: boolean;
}

export function hasMarks(given: Given | null): given is Given {
  return given !== null && given.deviceNames.length + given.deviceNodes.length > 0;
}

export interface RuntimePod {
  namespace: string;
  name: string;
  uid: string;
  /** Whether a sandbox of it is up. From files: whether a container of it runs. */
  isReady: boolean;
  createdAt: string | null;
}

export interface RuntimeContainer {
  id: string;
  namespace: string;
  pod: string;
  uid: string;
  name: string;
  /** A container that started after the kubelet gave its List is still `created`. */
  state: (typeof RUNTIME_STATES)[number];
  attempt: number;
  startedAt: string | null;
  finishedAt: string | null;
  /** Null until it has exited. */
  exitCode: number | null;
  /** This and the rest are null unless it runs. */
  pid: number | null;
  /** The CPUs that the runtime last gave it, such as `0,4-7`. */
  cpuset: string | null;
  /** Also null where the runtime tells no devices. */
  given: Given | null;
}

export interface Runtime {
  /** True when asked live: every container of the node is here. In files, absence proves nothing. */
  isWhole: boolean;
  /** One for each UID, oldest first. */
  pods: RuntimePod[];
  containers: RuntimeContainer[];
}

declare module '../../model/snapshot.ts' {
  interface Evidence {
    runtime: Runtime;
  }
}

/** With the exited containers, which tell a finished job from one that was not inspected. */
export const INSPECT_ALL = 'crictl inspect $(crictl ps -a -q) > inspect.json';

export const CPUSET = /^\d+(?:[-,]\d+)*$/;

export const cpusetSchema = v.pipe(text, v.regex(CPUSET, 'expected CPUs such as 0,4-7'));

const given = v.object({
  deviceNodes: v.array(text),
  deviceNames: v.array(text),
  isPrivileged: v.boolean(),
  seesAll: v.boolean(),
});

const container = v.object({
  id: text,
  namespace: text,
  pod: text,
  uid: text,
  name: text,
  state: v.picklist(RUNTIME_STATES),
  attempt: wholeNumber,
  startedAt: maybeText,
  finishedAt: maybeText,
  exitCode: v.nullable(v.number()),
  pid: v.nullable(wholeNumber),
  cpuset: v.nullable(cpusetSchema),
  given: v.nullable(given),
});

const pod = v.object({ namespace: text, name: text, uid: text, isReady: v.boolean(), createdAt: maybeText });

export const runtimeSchema = v.object({ isWhole: v.boolean(), pods: v.array(pod), containers: v.array(container) });

/** A container never goes back in this order, and an answer that knows the state outweighs one that does not. */
const LIFE: RuntimeContainer['state'][] = ['created', 'unknown', 'running', 'exited'];

/** In one order, with a pod's sandboxes as one pod. Of two answers about one container, the later in its life counts. */
export function newRuntime({ isWhole, pods, containers }: Runtime): Runtime {
  const byAge = pods.toSorted((a, b) => compareText(a.createdAt, b.createdAt) || compareText(a.uid, b.uid));
  const byProgress = containers.toSorted((a, b) => LIFE.indexOf(a.state) - LIFE.indexOf(b.state));
  return {
    isWhole,
    pods: groupsOf(byAge, ({ uid }) => uid).map((all) => ({ ...all[0], isReady: all.some(({ isReady }) => isReady) })),
    containers: [...indexBy(byProgress, ({ id }) => id).values()].sort(
      (a, b) =>
        compareText(a.namespace, b.namespace) ||
        compareText(a.pod, b.pod) ||
        compareText(a.name, b.name) ||
        a.attempt - b.attempt ||
        compareText(a.id, b.id),
    ),
  };
}
