// The API user who can only read, and all that there is to read.
import { api, apiIfFound } from './api.ts';
import { MINOR } from './settings.ts';

const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const apiGroup = 'rbac.authorization.k8s.io';
const metadata = { name: 'reader' };

/** Lets the user of `readerKubeconfig` get and list these resources, and no others. */
export async function allowReading(
  resources = ['pods', 'nodes', 'events', 'resourceclaims', 'resourceslices'],
): Promise<void> {
  const rules = [{ apiGroups: ['', 'events.k8s.io', 'resource.k8s.io'], resources, verbs: ['get', 'list'] }];
  if (await apiIfFound('PATCH', `${RBAC}/clusterroles/reader`, { rules })) return;
  await api('POST', `${RBAC}/clusterroles`, { metadata, rules });
  await api('POST', `${RBAC}/clusterrolebindings`, {
    metadata,
    roleRef: { apiGroup, kind: 'ClusterRole', name: 'reader' },
    subjects: [{ apiGroup, kind: 'User', name: 'reader' }],
  });
}

/** Pods, Nodes, claims, slices and Warning Events in one List, as `kubectl get -o json` gives them. */
export async function apiObjects(): Promise<object> {
  const dra = ['resourceclaims', 'resourceslices'].map((name) => `/apis/resource.k8s.io/v1/${name}`);
  const paths = [
    '/api/v1/pods',
    '/api/v1/nodes',
    '/api/v1/events?fieldSelector=type=Warning',
    ...(MINOR >= 34 ? dra : []),
  ];
  type TypedList = { apiVersion: string; kind: string; items: { metadata: object }[] };
  const lists = await Promise.all(paths.map((path) => api<TypedList>('GET', path)));
  const items = lists.flatMap(({ apiVersion, kind, items }) =>
    items.map((item) => ({
      apiVersion,
      kind: kind.replace(/List$/, ''),
      ...item,
      metadata: { ...item.metadata, managedFields: undefined },
    })),
  );
  return { apiVersion: 'v1', kind: 'List', items };
}
