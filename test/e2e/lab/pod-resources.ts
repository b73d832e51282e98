// A bare client of the pod-resources API, which shares no code with podres.
import { join } from 'node:path';
import { loadSync, type ServiceDefinition } from '@grpc/proto-loader';
import { callOnce } from './inside/grpc.ts';

export interface ListedPod {
  name: string;
  containers: { name: string; devices: { deviceIds: string[] }[]; dynamicResources: object[] }[];
}

const definitions = loadSync(join(import.meta.dirname, '../../../proto/v1.proto'), { longs: Number, defaults: true });
const lister = definitions['v1.PodResourcesLister'] as ServiceDefinition;

export async function listPods(socket: string): Promise<ListedPod[]> {
  return (await callOnce<{ podResources: ListedPod[] }>(socket, lister, 'List')).podResources;
}
