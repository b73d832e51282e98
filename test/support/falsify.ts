// Takes a node apart into its witnesses, and changes what one of them says.
import { readFileSync } from 'node:fs';
import { readSnapshot } from '../../src/store/snapshot-file.ts';
import { given } from './analysis.ts';

export function witnessesOf(file: string) {
  const { pods, allocatable, podList, checkpoints, evidence, ...rest } = readSnapshot(
    JSON.parse(readFileSync(`${import.meta.dirname}/../fixtures/${file}`, 'utf8')),
  );
  const list = pods.map((pod) => ({ ...pod, uid: null, phase: null }));
  return { rest, list, allocatable, pods: podList, checkpoints, ...evidence };
}

/** The node again, without the witnesses that are `leftOut`. */
export function joined({ rest, list, allocatable, ...evidence }, leftOut: string[] = []) {
  const read = Object.entries(evidence).filter(([name]) => !leftOut.includes(name));
  const listing = { ...rest, pods: list, podList: null, checkpoints: [], evidence: {} };
  return given(
    { ...listing, allocatable: leftOut.includes('allocatable') ? null : allocatable },
    Object.fromEntries(read),
  );
}

const STRANGER = 'GPU-ffffffff-1111-2222-3333-444444444444';
const UID = 'ffffffff-0000-0000-0000-000000000000';

function drop(items: unknown[], item: unknown) {
  items.splice(items.indexOf(item), 1);
}

/** The changes to choose from, by their kind. They concern the pods that run and hold something. */
export function falsifications(node): Record<string, (() => void)[]> {
  const all: Record<string, (() => void)[]> = {};
  const may = (kind: string, change: () => void) => {
    all[kind] = [...(all[kind] ?? []), change];
  };
  const named = (items, name: string) => items.find((each) => each.name === name);
  const heldIds = node.list.flatMap(({ containers }) =>
    containers.flatMap(({ devices }) => devices.map(({ id }) => id)),
  );
  const free = node.allocatable.devices.filter(({ id }) => !heldIds.includes(id));
  const freeCpu = node.checkpoints.find(({ kind }) => kind === 'cpus').sharedCpuIds.at(-1);
  const claimed = (node.claims ?? []).flatMap(({ devices }) => devices.map(({ device }) => device));
  const unclaimed = node.slices[0].devices.find(({ name }) => !claimed.includes(name))?.name;

  for (const pod of node.list) {
    const status = named(node.pods, pod.name);
    for (const listed of pod.containers) {
      const spec = named(status.containers, listed.name);
      const run = node.runtime.containers.find(({ id, state }) => id === spec.id && state === 'running');
      if (!run || listed.devices.length + listed.cpuIds.length + listed.claims.length === 0) continue;
      const saved = (kind: string) =>
        node.checkpoints
          .find((each) => each.kind === kind)
          .pods.find(({ uid }) => uid === status.uid)
          .containers.find(({ name }) => name === listed.name || name === null);
      const copyOfRun = (fields) => ({ ...structuredClone(run), id: 'f'.repeat(64), ...fields });

      may('List drops a pod', () => drop(node.list, pod));
      may('List drops a container', () => drop(pod.containers, listed));
      may('List adds a pod', () => node.list.push({ ...pod, name: 'stranger' }));
      may('List adds a container', () => pod.containers.push({ ...listed, name: 'stranger' }));
      may('the pod list drops a pod', () => drop(node.pods, status));
      may('the pod list drops a container', () => drop(status.containers, spec));
      may('the pod list adds a pod', () => node.pods.push({ ...status, name: 'stranger', uid: UID }));
      may('the pod list adds a container', () => status.containers.push({ ...spec, name: 'stranger', id: null }));
      may('the pod list swaps a pod', () => Object.assign(status, { uid: UID }));
      may('the runtime drops a container', () => drop(node.runtime.containers, run));
      may('the runtime stops a container', () => Object.assign(run, { state: 'exited', exitCode: 137 }));

      for (const device of listed.devices) {
        const { resource } = device;
        const request = spec.requests.find((each) => each.resource === resource);
        const entry = () => saved('devices').devices.find(({ id }) => id === device.id);
        const offered = node.allocatable.devices.find(({ id }) => id === device.id);
        may('List drops a device', () => drop(listed.devices, device));
        may('the checkpoint drops a device', () => drop(saved('devices').devices, entry()));
        may('allocatable drops a held device', () => drop(node.allocatable.devices, offered));
        may('the pod list asks for more', () => request.count++);
        may('the pod list asks for less', () => request.count--);
        for (const other of free.filter((each) => each.resource === resource)) {
          may('List swaps a device', () => Object.assign(device, other));
          may('the checkpoint swaps a device', () => Object.assign(entry(), other));
          may('the checkpoint adds a device', () => saved('devices').devices.push(other));
        }
        // A share, or an ID that only counts, is in any number of containers.
        if (/::|kvm/.test(device.id) || run.given.deviceNames.length + run.given.deviceNodes.length === 0) continue;
        may('the runtime drops a device', () => Object.assign(run.given, { deviceNames: [], deviceNodes: [] }));
        may('the runtime adds a container', () => node.runtime.containers.push(copyOfRun({ name: 'stranger' })));
        may('the runtime adds a pod', () => {
          node.runtime.containers.push(copyOfRun({ pod: 'stranger', uid: UID }));
          node.runtime.pods.push({ ...named(node.runtime.pods, pod.name), name: 'stranger', uid: UID });
        });
        for (const { id } of free.filter((each) => each.resource === resource)) {
          if (run.given.deviceNames.includes(device.id))
            may('the runtime swaps a device', () => Object.assign(run.given, { deviceNames: [id] }));
        }
      }
      for (const other of free) {
        may('List adds a device', () => listed.devices.push(other));
        if (/^GPU-[^:]+$/.test(other.id)) may('the runtime adds a device', () => run.given.deviceNames.push(other.id));
      }

      if (listed.cpuIds.length > 0) {
        may('List drops a CPU', () => listed.cpuIds.pop());
        may('List adds a CPU', () => listed.cpuIds.push(freeCpu));
        may('List swaps a CPU', () => listed.cpuIds.splice(0, 1, freeCpu));
        may('the checkpoint drops a CPU', () => saved('cpus').cpuIds.pop());
        may('the checkpoint swaps a CPU', () => saved('cpus').cpuIds.splice(0, 1, freeCpu));
        may('the runtime swaps a CPU', () => Object.assign(run, { cpuset: `${freeCpu}` }));
        may('the pod list recounts CPUs', () => Object.assign(spec, { milliCpus: spec.milliCpus + 1000 }));
        may('allocatable drops a held CPU', () => drop(node.allocatable.cpuIds, listed.cpuIds[0]));
      }

      for (const claim of listed.claims) {
        const object = named(node.claims, claim.name);
        const [{ devices }] = node.slices;
        may('List drops a claim', () => drop(listed.claims, claim));
        may("List drops a claim's device", () => claim.devices.pop());
        may('the checkpoint drops a claim', () => saved('claims').claims.pop());
        may('the pod list drops a claim', () =>
          Object.assign(spec, { claims: [], claimRequests: [], claimedResources: [] }),
        );
        may('the claims drop a claim', () => drop(node.claims, object));
        may('a slice drops a held device', () => drop(devices, named(devices, claim.devices[0].device)));
        may("the runtime drops a claim's device", () => Object.assign(run.given, { deviceNames: [], specNodes: [] }));
        if (!unclaimed) continue;
        may("List swaps a claim's device", () => Object.assign(claim.devices[0], { device: unclaimed }));
        may("the checkpoint swaps a claim's device", () =>
          Object.assign(saved('claims').claims[0].devices[0], { device: unclaimed }),
        );
        may('a claim swaps its device', () => Object.assign(object.devices[0], { device: unclaimed }));
        may('a claim adds a device', () => object.devices.push({ ...object.devices[0], device: unclaimed }));
      }
    }
  }

  for (const device of free) {
    may('allocatable drops a free device', () => drop(node.allocatable.devices, device));
    may('allocatable adds a device', () => node.allocatable.devices.push({ ...device, id: STRANGER }));
    may('allocatable swaps a device', () => Object.assign(device, { id: STRANGER }));
  }
  for (const counts of node.node[0].resources.filter(({ resource }) => !resource.includes('kubevirt'))) {
    may('the Node offers fewer', () => counts.allocatable--);
    may('the Node has more', () => counts.capacity++);
    may('the Node offers more', () =>
      Object.assign(counts, { capacity: counts.capacity + 1, allocatable: counts.allocatable + 1 }),
    );
    may('the Node drops a resource', () => drop(node.node[0].resources, counts));
  }
  const gpus = node.hardware.deviceAliases;
  for (const gpu of gpus.filter(({ model }) => model)) {
    const stranger = { ...gpu, pciAddress: '0000:ff:00.0', names: ['/dev/nvidia9', STRANGER] };
    may('the machine drops a GPU', () => drop(gpus, gpu));
    may('the machine adds a GPU', () => gpus.push(stranger));
    may('the machine swaps a GPU', () => Object.assign(gpu, stranger));
  }
  return all;
}
