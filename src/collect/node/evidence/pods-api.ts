// The pod list from the kubelet itself, where it serves the Pods API. That needs no credentials.

import { type MethodDefinition, type ServiceError, status } from '@grpc/grpc-js';
import { fromJSON } from '@grpc/proto-loader';
import { readPodList } from '../../../evidence/pods/parse.ts';
import { podsEvidence } from '../../../evidence/pods/pod-list.ts';
import { isTree, type Tree } from '../../../formats/tree.ts';
import schema from '../../../formats/wire/generated/pods.json';
import { awaitsApiServer } from '../../../model/api-server.ts';
import { once } from '../../../model/collections.ts';
import { formatDuration } from '../../../model/quantity.ts';
import type { PodStatus } from '../../../model/schema/pod-list.ts';
import type { Snapshot } from '../../../model/schema/snapshot.ts';
import { Trouble } from '../../../model/trouble.ts';
import { callerAt, NO_FIELDS } from '../connection.ts';
import { type Collect, type Host, hasName } from '../host.ts';

const SOCKET = '/pods-api/pods-api.sock';

type ListPods = MethodDefinition<object, { pods?: unknown[] }>;

const listPodsMethod = once((): ListPods => {
  const service = fromJSON(schema as object, { longs: Number })['v1alpha1.Pods'];
  return (service as Record<string, ListPods>).ListPods as ListPods;
});

function mapValues(tree: Tree, change: (value: unknown, key: string) => unknown): Tree {
  return Object.fromEntries(Object.entries(tree).map(([key, value]) => [key, change(value, key)]));
}

/** Converts to the API server's JSON form. In protobuf, times and quantities are messages, and unset text is empty. */
function asInJson(value: unknown, key = ''): unknown {
  if (Array.isArray(value)) return value.map((item) => asInJson(item));
  if (!isTree(value)) return value === '' ? null : value;
  if (value.volumeSource) return value.volumeSource;
  if (/^(limits|requests|allocatedResources)$/.test(key))
    return mapValues(value, (quantity) => (quantity as Tree).text);
  if (!/(Timestamp|Time|At)$/.test(key)) return mapValues(value, asInJson);
  const time = new Date(Number(value.seconds) * 1000).toJSON() as string | null;
  return time?.replace('.000', '') ?? null;
}

/** The kubelet's own error text is left out, because it could quote a pod's secrets. */
function troubleOf({ code, details }: Pick<ServiceError, 'code' | 'details'>, { timeoutMs }: Host): Trouble {
  const causes: Partial<Record<status, string>> = {
    [status.FAILED_PRECONDITION]: 'is still starting',
    [status.RESOURCE_EXHAUSTED]: 'refused the call, probably at its rate limit',
    [status.DEADLINE_EXCEEDED]: `gave no answer in ${formatDuration(timeoutMs)}`,
  };
  const cause = /connect (EACCES|EPERM)/.test(details) ? 'may be used by root only' : causes[code];
  return new Trouble(`the kubelet's Pods API ${cause ?? `failed the call (${status[code]})`}`);
}

/** Null where there is no such API. Its socket stays behind when the feature is turned off. */
async function podObjectsFromKubelet(host: Host): Promise<unknown[] | null> {
  const { kubeletFiles, timeoutMs, signal } = host;
  if (!kubeletFiles || !hasName(kubeletFiles, SOCKET)) return null;
  const { path, responseDeserialize } = listPodsMethod();
  const caller = callerAt(kubeletFiles.locate(SOCKET), 'the kubelet', signal);
  const result = await caller.call(path, NO_FIELDS, timeoutMs).finally(caller.close);
  if (!Buffer.isBuffer(result)) {
    if (result.code === status.UNIMPLEMENTED || /connect (ECONNREFUSED|ENOENT)/.test(result.details)) return null;
    throw troubleOf(result, host);
  }
  try {
    return (responseDeserialize(result).pods ?? []).map((pod) => asInJson(pod));
  } catch {
    throw troubleOf({ code: status.INTERNAL, details: '' }, host);
  }
}

/** Until the kubelet has reached the API server, it returns no pods or only static pods. That answer is dropped. */
export function podsCollector(host: Host): Collect<PodStatus[]> {
  return async (snapshot: Snapshot): Promise<PodStatus[] | null> => {
    const pods = readPodList((await podObjectsFromKubelet(host)) ?? []).map((pod) => ({ ...pod, isFromKubelet: true }));
    const isEarly =
      pods.every(({ controller }) => controller === 'Node') && awaitsApiServer({ ...snapshot, podList: null });
    return pods.length === 0 || isEarly ? null : podsEvidence.merge([pods]);
  };
}
