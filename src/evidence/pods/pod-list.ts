// The pod list as evidence: phases, UIDs and requests, from the API server or the kubelet's Pods API.
import { isTree, objectsOf, type Tree } from '../../formats/tree.ts';
import { compareText, groupBy, indexBy, oncePerObject } from '../../model/collections.ts';
import { CPU } from '../../model/enums.ts';
import type { Selector } from '../../model/filter.ts';
import { nameKey, podFinder } from '../../model/identity.ts';
import { withReplacements } from '../../model/pod.ts';
import type { PodStatus } from '../../model/schema/pod-list.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import type { EvidenceKind } from '../kind.ts';
import { readPodList } from './parse.ts';

function podObjectsIn(document: unknown): unknown[] | null {
  const hasContainers = ({ metadata, spec }: Tree): boolean => isTree(metadata) && isTree(spec) && 'containers' in spec;
  return objectsOf('Pod', document, hasContainers);
}

/** The API server's copy of a pod wins over that of the kubelet's Pods API, which has no claim statuses. */
function merge(values: PodStatus[][]): PodStatus[] {
  const ranked = values.flat().sort((a, b) => Number(b.isFromKubelet) - Number(a.isFromKubelet));
  return withReplacements([...indexBy(ranked, nameKey).values()]).sort(
    (a, b) => compareText(a.namespace, b.namespace) || compareText(a.name, b.name),
  );
}

const splitByNode = oncePerObject((statuses: PodStatus[]) => groupBy(statuses, (status) => status.node));

/** The host name may differ from the node's name, so the node is also recognised by the pods that run on it. */
function forNode(statuses: PodStatus[], { node, pods }: Snapshot): PodStatus[] | null {
  const byNode = splitByNode(statuses);
  const named = node === null ? undefined : byNode.get(node);
  if (named) return named;
  // Checkpoints alone may have only pods that are gone, and then their node cannot be recognised.
  const isNameless = node === null && pods.every(({ name }) => name === null);
  if ((pods.length === 0 || isNameless) && byNode.size < 2) return statuses;
  const find = podFinder(pods.map((pod) => (pod.name === null ? pod : { ...pod, uid: null })));
  const [best] = [...byNode.values()]
    .map((group) => ({ group, matches: group.filter(find).length }))
    .sort((a, b) => b.matches - a.matches);
  // One name in common proves little: a StatefulSet's pod keeps its name when it moves.
  return best && best.matches * 3 >= Math.max(1, Math.min(best.group.length, pods.length)) ? best.group : null;
}

function select(statuses: PodStatus[], selects: Selector): PodStatus[] {
  return statuses
    .filter((status) => selects.pod(status.namespace, status.name))
    .map((status) => ({
      ...status,
      containers: status.containers
        .filter((container) => selects.container(container.name))
        .map((each) => ({
          ...each,
          requests: each.requests.filter(({ resource }) => selects.resource(resource)),
          milliCpus: selects.resource(CPU) ? each.milliCpus : null,
          memory: each.memory.filter(({ type }) => selects.resource(type)),
          ...(!selects.resource(null) && { claims: [], claimRequests: [], claimedResources: [] }),
        })),
    }));
}

export const podsEvidence: EvidenceKind<PodStatus[]> = {
  scope: 'cluster',
  recognise: (document: unknown) => podObjectsIn(document) !== null,
  parse: (document: unknown) => readPodList(podObjectsIn(document)),
  merge,
  forNode,
  select,
  identities: (statuses: PodStatus[]) => statuses,
};
