// Converts the CRI's messages to pods and containers.
import * as v from 'valibot';
import { detailsOf, type Info, infoSchema, NO_DETAILS } from '../../../../evidence/runtime/info.ts';
import type { ListedContainer, Sandbox, Status } from '../../../../formats/wire/cri.ts';
import { RUNTIME_STATES, type RuntimeContainer, type RuntimePod } from '../../../../model/schema/runtime.ts';

const INFO_TEXT = v.pipe(v.string(), v.parseJson(), infoSchema);

function timeOf(nanoseconds: number): string | null {
  return nanoseconds > 0 ? new Date(nanoseconds / 1e6).toISOString() : null;
}

function stateOf({ state }: { state: number }): RuntimeContainer['state'] {
  return RUNTIME_STATES[state] ?? 'unknown';
}

export function podsBySandbox(sandboxes: Sandbox[]): Map<string, RuntimePod> {
  return new Map(
    sandboxes.flatMap(({ id, metadata, state, createdAt }) =>
      metadata ? [[id, { ...metadata, isReady: state === 0, createdAt: timeOf(createdAt) }] as const] : [],
    ),
  );
}

/** For a running container whose sandbox the runtime does not list. */
export function podByLabels(listed: ListedContainer): RuntimePod | null {
  const [namespace, name, uid] = ['namespace', 'name', 'uid'].map(
    (label) => listed.labels.find(({ key }) => key === `io.kubernetes.pod.${label}`)?.value,
  );
  return namespace && name && uid ? { namespace, name, uid, isReady: true, createdAt: timeOf(listed.createdAt) } : null;
}

export function isListedRunning(listed: ListedContainer): boolean {
  return stateOf(listed) === 'running';
}

/** The CRI does not define `info`, so one that cannot be parsed just has no devices. */
export function infoIn({ info }: Status): Info {
  const parsed = v.safeParse(INFO_TEXT, info.find(({ key }) => key === 'info')?.value);
  return parsed.success ? parsed.output : {};
}

/** The container as ListContainers shows it, before its status is read. */
export function asListed(listed: ListedContainer, pod: RuntimePod): RuntimeContainer {
  return {
    id: listed.id,
    namespace: pod.namespace,
    pod: pod.name,
    uid: pod.uid,
    name: listed.metadata?.name ?? '',
    state: stateOf(listed),
    attempt: listed.metadata?.attempt ?? 0,
    createdAt: timeOf(listed.createdAt),
    startedAt: null,
    finishedAt: null,
    exitCode: null,
    ...NO_DETAILS,
  };
}

export function withStatus(
  listed: RuntimeContainer,
  status: NonNullable<Status['status']>,
  info: Info,
): RuntimeContainer {
  // It counts as running only if both answers say so. Then all running containers were running at the same moment.
  const state = listed.state === 'running' ? stateOf(status) : listed.state;
  return {
    ...listed,
    state,
    startedAt: timeOf(status.startedAt),
    finishedAt: timeOf(status.finishedAt),
    exitCode: state === 'exited' ? status.exitCode : null,
    ...detailsOf(state, info, status.resources?.linux?.cpusetCpus),
  };
}
