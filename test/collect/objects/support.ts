// API objects as kubectl prints them.
export const GPU = 'nvidia.com/gpu';

export function apiNode(name: string) {
  const counts = { [GPU]: '2' };
  const status = { capacity: counts, allocatable: counts, nodeInfo: { bootID: `boot-${name}` } };
  return { apiVersion: 'v1', kind: 'Node', metadata: { name }, status };
}

export function apiPod(name: string, nodeName?: string, status: object = { phase: nodeName ? 'Running' : 'Pending' }) {
  const containers = [{ name: 'main', resources: { limits: { [GPU]: '1' } } }];
  const metadata = { name, namespace: 'ns', uid: `uid-${name}` };
  return { apiVersion: 'v1', kind: 'Pod', metadata, spec: { nodeName, containers }, status };
}

const REFUSAL = `Allocate failed due to no healthy devices present; cannot allocate unhealthy devices ${GPU}`;

export function rejectedPod(name: string, node: string) {
  return apiPod(name, node, { phase: 'Failed', reason: 'UnexpectedAdmissionError', message: REFUSAL });
}

export function rejection(name: string) {
  const involvedObject = { kind: 'Pod', namespace: 'ns', name, uid: `uid-${name}` };
  const reason = 'UnexpectedAdmissionError';
  return { apiVersion: 'v1', kind: 'Event', type: 'Warning', reason, message: REFUSAL, involvedObject };
}

export function list(...items: object[]) {
  return { apiVersion: 'v1', items, kind: 'List', metadata: { resourceVersion: '' } };
}

/** As the API server gives it: the items do not repeat their kind. */
export function typedList(kind: string, ...items) {
  const bare = items.map(({ kind, apiVersion, ...item }) => item);
  return { kind: `${kind}List`, apiVersion: 'v1', metadata: { resourceVersion: '7' }, items: bare };
}

export const NODES = ['a', 'b', 'idle'].map(apiNode);
export const PODS = [apiPod('app', 'a'), rejectedPod('late', 'b'), apiPod('waiting')];
export const EVENTS = [rejection('late')];

/** What the snapshots of these objects have, node by node. */
export const EXPECTED = { a: 'app / a / ', b: 'late / b / late', idle: ' / idle / ' };

export function contentsOf(snapshots) {
  const names = (items) => items?.map(({ name }) => name).join();
  const content = ({ podList, evidence }) => [podList, evidence.node, evidence.events].map(names).join(' / ');
  return Object.fromEntries(snapshots.map((snapshot) => [snapshot.node, content(snapshot)]));
}
