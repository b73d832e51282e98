// The v1 messages as data. One table serves the binary, JSON and text readers, so a new field needs only proto/.

import messages from './generated/messages.json';
import type { AllocatableResourcesResponse__Output } from './generated/v1/AllocatableResourcesResponse.ts';
import type { GetPodResourcesResponse__Output } from './generated/v1/GetPodResourcesResponse.ts';
import type { ListPodResourcesResponse__Output } from './generated/v1/ListPodResourcesResponse.ts';
import type { PodResources__Output } from './generated/v1/PodResources.ts';
import { type MessageType, typesOf } from './message-types.ts';

export type WirePod = PodResources__Output;
export type WireAllocatable = AllocatableResourcesResponse__Output;

export interface Messages {
  ListPodResourcesResponse: ListPodResourcesResponse__Output;
  GetPodResourcesResponse: GetPodResourcesResponse__Output;
  AllocatableResourcesResponse: WireAllocatable;
  PodResources: WirePod;
}

export const messageType: (name: keyof Messages) => MessageType = typesOf(messages);
