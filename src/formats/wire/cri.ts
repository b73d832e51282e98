// The messages of proto/cri.proto, to and from bytes.
import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { decodeAs } from './binary.ts';
import table from './generated/cri-messages.json';
import type { ContainerStatusResponse__Output } from './generated/runtime/v1/ContainerStatusResponse.ts';
import type { ListContainersResponse__Output } from './generated/runtime/v1/ListContainersResponse.ts';
import type { ListPodSandboxResponse__Output } from './generated/runtime/v1/ListPodSandboxResponse.ts';
import { typesOf } from './messages.ts';

export const CRI_VERSIONS = ['v1', 'v1alpha2'] as const;
export type CriVersion = (typeof CRI_VERSIONS)[number];

/** By method. */
export interface Replies {
  ListPodSandbox: ListPodSandboxResponse__Output;
  ListContainers: ListContainersResponse__Output;
  ContainerStatus: ContainerStatusResponse__Output;
}

export type Sandbox = Replies['ListPodSandbox']['items'][number];
export type ListedContainer = Replies['ListContainers']['containers'][number];
export type Status = Replies['ContainerStatus'];

const typeNamed = typesOf(table);

export function pathOf(version: CriVersion, method: string): string {
  return `/runtime.${version}.RuntimeService/${method}`;
}

export function decodeReply<Method extends keyof Replies>(method: Method, bytes: Buffer): Replies[Method] {
  // The proto leaves out most fields on purpose, so unknown fields are not reported.
  return decodeAs(typeNamed(`${method}Response`), bytes, null) as unknown as Replies[Method];
}

export function encodeStatusRequest(containerId: string, verbose: boolean): Buffer {
  const writer = new BinaryWriter().tag(1, WireType.LengthDelimited).string(containerId);
  return Buffer.from(writer.tag(2, WireType.Varint).bool(verbose).finish());
}
