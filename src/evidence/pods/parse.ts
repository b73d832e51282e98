// Pod objects to the little that podres keeps of them. Only the keys named here are ever looked at.
import * as v from 'valibot';
import { mapOf, validated } from '../../formats/validate.ts';
import { compareText, indexBy, sortedText } from '../../model/collections.ts';
import { isAdmissionFailure, isTerminal } from '../../model/pod.ts';
import { CONTAINER_STATES, type ContainerStatus, type PodStatus } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';

const maybeText = v.nullish(v.string(), null);
const quantities = v.nullish(mapOf(v.union([v.string(), v.number()])), {});
const present = v.nullish(v.object({ finishedAt: maybeText }));

const claims = v.nullish(v.array(v.object({ name: v.string() })), []);

const containerSpec = v.object({
  name: v.string(),
  restartPolicy: maybeText,
  resources: v.nullish(v.object({ limits: quantities, requests: quantities, claims }), {}),
});

const containerStatuses = v.nullish(
  v.array(
    v.object({
      name: v.string(),
      state: v.nullish(v.object({ waiting: present, running: present, terminated: present }), {}),
    }),
  ),
  [],
);

const claimedRequests = v.nullish(v.array(v.object({ containerName: v.string(), resourceName: v.string() })), []);

const podSchema = v.object({
  metadata: v.object({
    name: v.string(),
    namespace: v.nullish(v.string(), 'default'),
    uid: maybeText,
    annotations: v.nullish(v.object({ 'kubernetes.io/config.hash': maybeText }), {}),
  }),
  spec: v.nullish(
    v.object({
      nodeName: maybeText,
      containers: v.nullish(v.array(containerSpec), []),
      initContainers: v.nullish(v.array(containerSpec), []),
    }),
    {},
  ),
  status: v.nullish(
    v.object({
      phase: maybeText,
      reason: maybeText,
      message: maybeText,
      containerStatuses,
      initContainerStatuses: containerStatuses,
      extendedResourceClaimStatus: v.nullish(v.object({ requestMappings: claimedRequests }), {}),
    }),
    {},
  ),
});
type PodObject = v.InferOutput<typeof podSchema>;
type ContainerSpec = v.InferOutput<typeof containerSpec>;

const SCALES: Record<string, number> = { m: 1e-3, k: 1e3, M: 1e6, G: 1e9, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30 };
const LARGE_SCALES = /^(T|P|E)i?$/;

/** The API server writes a request for 1000 devices as `1k`. */
function countOf(resource: string, quantity: string | number): number {
  const [, amount, suffix = ''] = /^(\d+(?:\.\d+)?(?:e\d+)?)([A-Za-z]*)$/.exec(String(quantity)) ?? [];
  const scale = suffix === '' ? 1 : (SCALES[suffix] ?? (LARGE_SCALES.test(suffix) ? 1e12 : Number.NaN));
  const count = Math.min(Math.ceil(Number(amount) * scale), Number.MAX_SAFE_INTEGER);
  if (Number.isNaN(count)) throw new Trouble(`a pod's request for ${resource} is not a quantity`);
  return count;
}

function isExtendedResource(name: string): boolean {
  return name.includes('/') && !name.includes('kubernetes.io/');
}

function requestsOf({ name, resources }: ContainerSpec, pod: PodObject): ContainerStatus['requests'] {
  // An extended resource that DRA provides is listed among the claims, under the driver's name.
  const isClaimed = (resource: string): boolean =>
    pod.status.extendedResourceClaimStatus.requestMappings.some(
      (mapping) => mapping.containerName === name && mapping.resourceName === resource,
    );
  return Object.entries({ ...resources.requests, ...resources.limits })
    .filter(([resource]) => isExtendedResource(resource) && !isClaimed(resource))
    .map(([resource, quantity]) => ({ resource, count: countOf(resource, quantity) }))
    .sort((a, b) => compareText(a.resource, b.resource));
}

function statusOf(pod: PodObject): PodStatus {
  const { metadata, spec, status } = pod;
  const states = indexBy([...status.initContainerStatuses, ...status.containerStatuses], ({ name }) => name);
  const containerOf = (container: ContainerSpec, role: ContainerStatus['role']): ContainerStatus => ({
    name: container.name,
    role,
    state: CONTAINER_STATES.find((state) => states.get(container.name)?.state[state]) ?? null,
    requests: requestsOf(container, pod),
    claims: sortedText(container.resources.claims.map(({ name }) => name)),
  });
  const ends = [...states.values()].flatMap(({ state }) => state.terminated?.finishedAt ?? []);
  return {
    namespace: metadata.namespace,
    name: metadata.name,
    uid: metadata.annotations['kubernetes.io/config.hash'] ?? metadata.uid,
    node: spec.nodeName,
    phase: status.phase,
    reason: status.reason,
    rejection: isAdmissionFailure(status.reason) ? status.message : null,
    finishedAt: isTerminal(status.phase) ? (ends.sort().at(-1) ?? null) : null,
    containers: [
      ...spec.initContainers.map((each) => containerOf(each, each.restartPolicy === 'Always' ? 'sidecar' : 'init')),
      ...spec.containers.map((each) => containerOf(each, 'app')),
    ],
  };
}

export function readPodList(items: unknown): PodStatus[] {
  return validated('pod list', v.object({ items: v.array(podSchema) }), { items }).items.map(statusOf);
}
