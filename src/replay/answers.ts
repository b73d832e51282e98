// What a kubelet in the state of a snapshot would answer, refusals and their wording included.

import type { GetPodResourcesRequest } from '../formats/wire/generated/v1/GetPodResourcesRequest.ts';
import { asSeenBy } from '../model/listing.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import type { Api } from '../model/snapshot.ts';
import { allocatableToWire, podToWire } from './to-wire.ts';

/** From a method's path and its request to the reply: a message, or its bytes. */
export type Answers = (path: string, request: object) => object | Promise<object>;

export class GrpcError extends Error {
  constructor(
    readonly status: 'UNKNOWN' | 'NOT_FOUND' | 'UNIMPLEMENTED' | 'UNAVAILABLE' | 'RESOURCE_EXHAUSTED',
    message: string,
  ) {
    super(message);
  }
}

function listReply(api: Api, snapshot: Snapshot): object {
  return { podResources: asSeenBy(api, snapshot).pods.map(podToWire) };
}

function getReply({ podName, podNamespace }: GetPodResourcesRequest, snapshot: Snapshot): object {
  const pod = snapshot.pods.find(({ namespace, name }) => namespace === podNamespace && name === podName);
  if (!pod) throw new GrpcError('UNKNOWN', `pod ${podName} in namespace ${podNamespace} not found`);
  return { podResources: podToWire(pod) };
}

export function answersOf(snapshot: Snapshot): Answers {
  return (path: string, request: object): object => {
    if (path.startsWith('/v1alpha1.')) return listReply('v1alpha1', snapshot);
    if (!snapshot.apis.includes('v1')) throw new GrpcError('UNIMPLEMENTED', 'unknown service v1.PodResourcesLister');
    if (path.endsWith('/List')) return listReply('v1', snapshot);
    if (path.endsWith('/Get')) return getReply(request, snapshot);
    if (!snapshot.allocatable) throw new GrpcError('UNKNOWN', 'PodResources API GetAllocatableResources disabled');
    return allocatableToWire(snapshot.allocatable);
  };
}
