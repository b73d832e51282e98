// kubelet_internal_checkpoint. AllocResp can hold secrets: only the devices in it are kept.
import * as v from 'valibot';
import type { Tree } from '../../formats/tree.ts';
import { mapOf, validated } from '../../formats/validate.ts';
import { compareText, sortedText } from '../../model/collections.ts';
import { checkedId } from '../../model/limits.ts';
import type { Checkpoint } from '../../model/schema/checkpoint.ts';
import type { Device } from '../../model/schema/list.ts';
import { readAllocateResponses } from '../runtime/allocation.ts';
import { entry, newCheckpoint } from './common.ts';

const NO_TOPOLOGY = '-1';
const idList = v.nullable(v.array(v.string()), []);

const schema = v.object({
  Data: v.object({
    PodDeviceEntries: v.nullable(
      v.array(
        v.object({
          PodUID: v.string(),
          ContainerName: v.string(),
          ResourceName: v.string(),
          // A flat list through 1.19, then lists by NUMA node.
          DeviceIDs: v.lazy((input) => (Array.isArray(input) || input === null ? idList : mapOf(idList))),
          AllocResp: v.nullish(v.string(), ''),
        }),
      ),
      [],
    ),
    RegisteredDevices: v.nullable(mapOf(idList), {}),
  }),
});

function devicesOf(resource: string, ids: string[] | Record<string, string[]>): Device[] {
  return Object.entries(Array.isArray(ids) ? { [NO_TOPOLOGY]: ids } : ids).flatMap(([node, idsOnNode]) => {
    const numaNodes = Number(node) < 0 ? [] : [checkedId(Number(node), 'NUMA node')];
    return idsOnNode.map((id) => ({ resource, id, numaNodes }));
  });
}

export function readDeviceCheckpoint(document: Tree): Checkpoint {
  const { PodDeviceEntries, RegisteredDevices } = validated('device checkpoint', schema, document).Data;
  const entries = PodDeviceEntries.map((each) =>
    entry(each.PodUID, { name: each.ContainerName, devices: devicesOf(each.ResourceName, each.DeviceIDs) }),
  );
  const registered = Object.entries(RegisteredDevices)
    .map(([resource, ids]) => ({ resource, ids: sortedText(ids) }))
    .sort((a, b) => compareText(a.resource, b.resource));
  const grants = readAllocateResponses(
    PodDeviceEntries.map(({ PodUID, ContainerName, ResourceName, DeviceIDs, AllocResp }) => ({
      uid: PodUID,
      container: ContainerName,
      resource: ResourceName,
      ids: sortedText(Object.values(DeviceIDs).flat()),
      base64: AllocResp,
    })),
  ).sort(
    (a, b) => compareText(a.uid, b.uid) || compareText(a.container, b.container) || compareText(a.resource, b.resource),
  );
  return newCheckpoint('devices', entries, { registered, grants });
}
