// Takes the nodes and workloads of earlier tests out of the API server.
import { until } from '../until.ts';
import { api, apiIfFound, type List } from './api.ts';
import { hasControllers } from './control-plane.ts';
import { SLICES } from './dra.ts';

const WORKLOADS = [
  ['/apis/apps/v1', 'daemonsets'],
  ['/apis/apps/v1', 'deployments'],
  ['/apis/apps/v1', 'replicasets'],
  ['/apis/apps/v1', 'statefulsets'],
  ['/apis/batch/v1', 'jobs'],
  ['/apis/policy/v1', 'poddisruptionbudgets'],
] as const;

export async function clearCluster(): Promise<void> {
  await api('DELETE', '/api/v1/nodes');
  await apiIfFound('DELETE', SLICES);
  await until('an empty cluster', async () => {
    // A controller can put back what was just deleted, so go on until a round finds nothing.
    const found = [
      ...(await Promise.all(WORKLOADS.map(([group, resource]) => deleteAll(group, resource)))),
      await deleteAll('/api/v1', 'pods'),
      await deleteAll('/apis/resource.k8s.io/v1', 'resourceclaims'),
      await deleteAddedNamespaces(),
    ];
    return found.every((count) => count === 0);
  });
  await api('DELETE', '/api/v1/namespaces/default/events');
}

/** Gives the number of objects it found. */
async function deleteAll(group: string, resource: string): Promise<number> {
  const objects = (await apiIfFound<List>('GET', `${group}/${resource}`))?.items ?? [];
  for (const { metadata } of objects) {
    const path = `${group}/namespaces/${metadata.namespace}/${resource}/${metadata.name}`;
    await apiIfFound('DELETE', `${path}?gracePeriodSeconds=0&propagationPolicy=Background`);
  }
  return objects.length;
}

interface Namespace {
  metadata: { name: string; deletionTimestamp?: string };
}

async function deleteAddedNamespaces(): Promise<number> {
  const { items } = await api<List<Namespace>>('GET', '/api/v1/namespaces');
  const added = items.filter(({ metadata }) => metadata.name !== 'default' && !metadata.name.startsWith('kube-'));
  for (const namespace of added) {
    const path = `/api/v1/namespaces/${namespace.metadata.name}`;
    if (!namespace.metadata.deletionTimestamp) {
      await apiIfFound('DELETE', path);
    } else if (!hasControllers()) {
      await apiIfFound('PUT', `${path}/finalize`, { ...namespace, spec: { finalizers: [] } });
    }
  }
  return added.length;
}
