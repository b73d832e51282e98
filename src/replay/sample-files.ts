// The files of the sample node, and its API objects, as they would be with these pods on it.

import { groupsOf, without } from '../model/collections.ts';
import { formatCpuSet, parseCpuSet } from '../model/cpu-set.ts';
import type { Container, Pod } from '../model/schema/list.ts';
import { SAMPLE_NODE, SAMPLE_NODE_NAME, SAMPLE_PODS, type SampleState } from './sample-node.ts';

/** What `kubectl get pods,nodes -A -o json` would print. */
export const SAMPLE_OBJECTS = 'cluster.json';

const OFFERED = groupsOf(SAMPLE_NODE.healthy.allocatable?.devices ?? [], ({ resource }) => resource);

function containersOf(pods: Pod[]): (Container & { uid: string })[] {
  return pods.flatMap(({ uid, containers }) => containers.map((container) => ({ ...container, uid: uid ?? '' })));
}

function entriesOf(pods: Pod[], entryOf: (container: Container) => string | object[]): object {
  const holders = containersOf(pods).filter((container) => entryOf(container).length > 0);
  return Object.fromEntries(holders.map((each) => [each.uid, { [each.name ?? '']: entryOf(each) }]));
}

function deviceCheckpoint(pods: Pod[]): object {
  const PodDeviceEntries = containersOf(pods).flatMap(({ uid, name, devices }) =>
    groupsOf(devices, ({ resource }) => resource).map((group) => ({
      PodUID: uid,
      ContainerName: name,
      ResourceName: group[0].resource,
      DeviceIDs: { [group[0].numaNodes.join()]: group.map(({ id }) => id) },
    })),
  );
  const registered = OFFERED.map((group) => [group[0].resource, group.map(({ id }) => id)]);
  return { Data: { PodDeviceEntries, RegisteredDevices: Object.fromEntries(registered) } };
}

function cpuCheckpoint(pods: Pod[]): object {
  const pinned = containersOf(pods).flatMap(({ cpuIds }) => cpuIds);
  const defaultCpuSet = formatCpuSet(without(parseCpuSet('0-31'), pinned));
  return { policyName: 'static', defaultCpuSet, entries: entriesOf(pods, ({ cpuIds }) => formatCpuSet(cpuIds)) };
}

function memoryCheckpoint(pods: Pod[]): object {
  const blocksOf = ({ memory }: Container): object[] =>
    memory.map(({ type, bytes, numaNodes }) => ({ numaAffinity: numaNodes, type, size: bytes }));
  return { policyName: 'Static', machineState: {}, entries: entriesOf(pods, blocksOf) };
}

function podObject({ namespace, name, uid, containers }: Pod): object {
  const limitsOf = ({ devices }: Container): object =>
    Object.fromEntries(
      groupsOf(devices, ({ resource }) => resource).map((group) => [group[0].resource, `${group.length}`]),
    );
  const kind = namespace === 'kube-system' ? 'DaemonSet' : 'StatefulSet';
  return {
    kind: 'Pod',
    metadata: { namespace, name, uid, ownerReferences: [{ kind, controller: true }] },
    spec: {
      nodeName: SAMPLE_NODE_NAME,
      containers: containers.map((container) => ({ name: container.name, resources: { limits: limitsOf(container) } })),
    },
    status: { phase: 'Running' },
  };
}

function nodeObject(): object {
  const counts = Object.fromEntries(OFFERED.map((group) => [group[0].resource, `${group.length}`]));
  return { kind: 'Node', metadata: { name: SAMPLE_NODE_NAME }, status: { capacity: counts, allocatable: counts } };
}

/** Keyed by path in the host root. `rootDir` is the kubelet's root directory. */
export function sampleFiles(state: SampleState, rootDir: string): Record<string, string> {
  const { recorded, running } = SAMPLE_PODS[state];
  const documents = {
    [`${rootDir}/device-plugins/kubelet_internal_checkpoint`]: deviceCheckpoint(recorded),
    [`${rootDir}/cpu_manager_state`]: cpuCheckpoint(recorded),
    [`${rootDir}/memory_manager_state`]: memoryCheckpoint(recorded),
    [`${rootDir}/config.yaml`]: {
      kind: 'KubeletConfiguration',
      cpuManagerPolicy: 'static',
      memoryManagerPolicy: 'Static',
    },
    [SAMPLE_OBJECTS]: { kind: 'List', apiVersion: 'v1', items: [...running.map(podObject), nodeObject()] },
  };
  return {
    ...Object.fromEntries(Object.entries(documents).map(([path, document]) => [path, JSON.stringify(document)])),
    'etc/hostname': SAMPLE_NODE_NAME,
    'proc/sys/kernel/random/boot_id': 'sample',
    'sys/devices/system/cpu/online': '0-31',
    'sys/devices/system/node/node0/cpulist': '0-15',
    'sys/devices/system/node/node1/cpulist': '16-31',
  };
}
