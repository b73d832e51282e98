// Every code of a finding. docs/findings.md is made from this table, and its order is the order of a pod's findings.

/** From least to most severe. */
export const SEVERITIES = ['note', 'warning', 'fault'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** Recreating one forgotten pod alone is what gives one device to two pods. */
export const REPLACE_FORGOTTEN =
  'Cordon the node, delete all the pods whose devices the kubelet has forgotten, and uncordon it when they are gone.';

export interface CatalogueEntry {
  /** The usual one. The meaning says when a finding has another. */
  severity: Severity;
  in: 'check' | 'diff' | 'both' | 'watch';
  meaning: string;
  /** The hint, unless the finding knows better. */
  remedy: string;
  /** A healthy node can show it for this long, so on a live node it counts only if it lasts. */
  transientMs?: number;
  /** It is about no pod that is there, so no filter could select it. */
  passesFilters?: true;
}

/** Keeps each entry's `in` as it is written, so that the checks can be held to it. */
function catalogue<const Entries extends Record<string, CatalogueEntry>>(
  entries: Entries,
): { [Code in keyof Entries]: CatalogueEntry & { in: Entries[Code]['in'] } } {
  return entries;
}

export const CATALOGUE = catalogue({
  'double-allocation': {
    severity: 'fault',
    in: 'both',
    meaning:
      'Two pods have one exclusive device or CPU, also under two names or as a device and its part. The runtime proves it where it was read. Otherwise the kubelet lists one ID twice, or has given away what another pod lost. It says "probably" where the pod that lost the device may have finished. It is a warning for checkpoint entries that may be dead, and for two DRA claims that podres has not read.',
    remedy: `If the kubelet records it for both, delete the newer pod. Otherwise: ${REPLACE_FORGOTTEN}`,
  },
  'allocation-lost': {
    severity: 'fault',
    in: 'diff',
    meaning:
      'The pod is still there, and the kubelet no longer records these for it. A checkpoint was usually missing or unreadable at a restart. It is a warning for CPUs and memory, and says "probably" where a finished job would look the same.',
    remedy: `Another pod can be given its devices. ${REPLACE_FORGOTTEN}`,
  },
  'allocation-changed': {
    severity: 'fault',
    in: 'diff',
    meaning:
      'The kubelet records `ids` for the container in place of `previousIds`. The container uses the old ones until it starts again. It is a warning for CPUs and memory, and a note if the pod was probably recreated or resized.',
    remedy: `Another pod can be given the devices that it still uses. ${REPLACE_FORGOTTEN}`,
  },
  'admission-failed': {
    severity: 'fault',
    in: 'both',
    meaning:
      'The kubelet rejected the pod for want of devices, CPUs, memory, huge pages or a NUMA node that has them all. It does not try again. It is a note where an old kubelet rejected a job that had finished already.',
    remedy: 'Mend the cause that the hint names, then recreate the pod.',
  },
  'pod-stopped': {
    severity: 'fault',
    in: 'both',
    meaning:
      'A pod that was meant to run for ever has ended, whatever its phase says. It was not deleted or evicted, and has no record of a failed admission. It is a warning, and says "probably", where only the time of its end points to a restart.',
    remedy: 'The kubelet probably failed to admit it again, and it exited cleanly when told to stop. Recreate the pod.',
  },
  'unrecorded-device': {
    severity: 'fault',
    in: 'both',
    meaning:
      'A running container has an exclusive device that the kubelet does not record for it. The cause is `self-assigned` where its pod asks for no such device.',
    remedy: `The kubelet can give the device to another pod. ${REPLACE_FORGOTTEN}`,
  },
  'request-unmet': {
    severity: 'fault',
    in: 'both',
    meaning:
      'A running container asked for more devices than the kubelet records for it, or lacks a DRA claim while List reports claims. `count` is the shortfall. It is a warning for pinned CPUs and memory. A resource that no plugin is known to provide gets one note for the node.',
    remedy: `The kubelet has forgotten the allocation and can give the same devices to another pod. ${REPLACE_FORGOTTEN}`,
  },
  'start-blocked': {
    severity: 'fault',
    in: 'both',
    meaning:
      'A container cannot start because of its device or claim. `cause` says why: the DRA driver is not registered, it refuses to prepare the claim, or the CDI file is gone. The error comes from the pod list, the Events or the kubelet\'s log. It says "probably" where only a claim that has been unprepared for two minutes shows it.',
    remedy: 'Mend the cause that the hint names. The kubelet tries again by itself.',
  },
  'device-missing': {
    severity: 'fault',
    in: 'both',
    meaning:
      "A running container lacks a device that the kubelet records for it, or its cgroup forbids it. podres sees the cgroup's rules on cgroup v1 only.",
    remedy: 'See the log of the plugin or DRA driver, and then recreate the pod.',
  },
  'device-gone': {
    severity: 'fault',
    in: 'both',
    meaning:
      'A pod holds an NVIDIA GPU or a PCI device that the machine no longer lists. It is a warning where the device is only offered.',
    remedy: 'See dmesg for an Xid error or a failed PCI link. Drain the node before you reset the device or reboot.',
    transientMs: 3000,
  },
  'unexpected-pod': {
    severity: 'fault',
    in: 'check',
    meaning: 'The pod matches no `--expect`. It is often a finished pod, or one that awaits deletion.',
    remedy: 'Delete the pod, or expect it.',
  },
  'missing-pod': {
    severity: 'fault',
    in: 'check',
    meaning: 'No pod matches this `--expect`.',
    remedy: 'It was deleted, runs on another node or has not reached this kubelet: see `kubectl get pods -A -o wide`.',
    passesFilters: true,
  },
  'cpu-in-shared-pool': {
    severity: 'fault',
    in: 'check',
    meaning: 'The CPU checkpoint has a CPU both pinned and shared.',
    remedy:
      'The kubelet will not start with this file. Stop the kubelet, move cpu_manager_state away, and start the kubelet.',
    passesFilters: true,
  },
  'checkpoint-invalid': {
    severity: 'fault',
    in: 'check',
    meaning:
      'The kubelet refuses this CPU or memory checkpoint, or will at its next start. It is a warning where a setting that podres cannot see would explain it.',
    remedy: 'Stop the kubelet, move the file away, and start the kubelet. The hint says what that loses.',
    transientMs: 300,
    passesFilters: true,
  },
  'orphan-container': {
    severity: 'warning',
    in: 'both',
    meaning:
      'A container runs with devices, and the kubelet no longer has its pod. That follows a forced deletion. On 1.25 a pod that was rejected can also run on.',
    remedy: 'Wait for its grace period to end, or stop the container with crictl.',
    transientMs: 3000,
  },
  'pinning-not-applied': {
    severity: 'warning',
    in: 'both',
    meaning: "The container's cpuset, in the runtime or in its cgroup, is not what the kubelet records.",
    remedy: "Look in the kubelet's log for failed updates, and for another program that sets cpusets.",
    transientMs: 12_000,
  },
  'device-not-allocatable': {
    severity: 'warning',
    in: 'check',
    meaning:
      'A pod holds a device that the node no longer offers: it is unhealthy or gone, or its plugin is down. A DRA device also counts if it is tainted, or if its driver calls it unhealthy.',
    remedy: "The device is unhealthy or gone: see its plugin's log and dmesg. The pod can fail at the next restart.",
  },
  'unhealthy-devices': {
    severity: 'warning',
    in: 'check',
    meaning:
      "A plugin has more devices than it offers, the Node names a plugin's resource and has none of it, or a free DRA device is tainted or unhealthy. `ids` names the devices where podres can. It is a note for a resource that only counts, such as KubeVirt's.",
    remedy: "See the plugin's log and dmesg.",
  },
  'device-not-offered': {
    severity: 'warning',
    in: 'check',
    meaning:
      'The machine has an NVIDIA GPU that no plugin and no DRA driver offers. It is a note where nothing shows that Kubernetes is meant to have it. A GPU whose MIG devices or shares are offered is left out.',
    remedy: "The plugin has left it out, or calls it unhealthy: see the plugin's log and dmesg.",
  },
  'offered-twice': {
    severity: 'warning',
    in: 'both',
    meaning:
      'Two plugins, pools or DRA drivers offer one device, known by its UUID or PCI address. Two pods can then be given it.',
    remedy: 'Have only one of them offer the device.',
    transientMs: 3000,
  },
  'release-blocked': {
    severity: 'warning',
    in: 'both',
    meaning:
      'A pod is two minutes past its deletion deadline, runs nothing, and still keeps a device. An error about its claim counts at once.',
    remedy: "`kubectl describe pod` and the kubelet's log say what holds it up, such as a volume or a DRA driver.",
  },
  unaccounted: {
    severity: 'warning',
    in: 'check',
    meaning: 'A device or container is not healthy, and no other finding explains it. The message says what disagrees.',
    remedy: 'Check again, to rule out evidence of different moments. If it stays, keep a snapshot for a bug report.',
    transientMs: 3000,
  },
  'restart-risk': {
    severity: 'warning',
    in: 'check',
    meaning: 'The event that `--before` names can fail this pod, or take its allocation.',
    remedy: 'Drain the node first, or be ready to recreate the pod.',
  },
  'checkpoint-mismatch': {
    severity: 'warning',
    in: 'check',
    meaning:
      'A live pod has `ids` in List and `previousIds` in a checkpoint. Entries of dead pods are normal, so it is a note where the pod has probably finished.',
    remedy:
      'The next kubelet will believe the checkpoint. Check again to rule out a pod that was just starting, then look for a full or read-only disk.',
    transientMs: 300,
  },
  'duplicate-entries': {
    severity: 'warning',
    in: 'both',
    meaning:
      "List repeats a DRA claim's devices far more often than sharing pods, requests and reboots explain: over four times for each pod, or 1,000 if the container runs. `count` is the number of entries.",
    remedy:
      "Each failed try to prepare the claim adds its devices again, until the reply is too large for the node's agents. See the pod's events and the DRA driver's log, then delete the pod.",
  },
  'allocatable-changed': {
    severity: 'warning',
    in: 'diff',
    meaning:
      'The node offers less than before. That includes the devices of ResourceSlices. It is a note if the node offers more. Pinned CPUs do not count.',
    remedy: "Devices come and go with their health and with their plugin: see the plugin's pod and log.",
    transientMs: 10_000,
  },
  'kubelet-changed': {
    severity: 'note',
    in: 'diff',
    meaning: "The kubelet's version or one of its policies changed.",
    remedy: 'Nothing needs doing if the change was meant.',
  },
  'pod-added': {
    severity: 'note',
    in: 'diff',
    meaning: 'A pod is new, also if it holds nothing.',
    remedy: 'The kubelet lists every pod that is bound to the node, also static ones.',
  },
  'pod-removed': {
    severity: 'note',
    in: 'diff',
    meaning: 'A pod is no longer listed.',
    remedy: 'It was deleted or, in v1 from 1.34, has finished.',
  },
  'pod-finished': {
    severity: 'note',
    in: 'diff',
    meaning: 'A pod has ended, by its phase, by the runtime, or because only v1alpha1 still lists it.',
    remedy: 'It stays listed, from 1.34 by v1alpha1 only, until it is deleted.',
  },
  'pod-recreated': {
    severity: 'note',
    in: 'diff',
    meaning: 'The same name has a new UID. Its allocations are released and gained, not lost.',
    remedy: 'A new pod under an old name is allocated anew.',
  },
  'allocation-released': {
    severity: 'note',
    in: 'diff',
    meaning:
      'The holder went, finished or was resized. It is a warning if the kubelet may have restarted and nothing shows that the pod was deleted or ended by itself.',
    remedy: 'The pod finished or was deleted.',
  },
  'allocation-gained': {
    severity: 'note',
    in: 'diff',
    meaning: 'A container holds more than before.',
    remedy: 'A new allocation needs no action.',
  },
  'finished-pod': {
    severity: 'note',
    in: 'check',
    meaning: 'A finished pod is still listed, with whatever stale resources it shows.',
    remedy: 'Normal through 1.33, and in v1alpha1. What it shows goes to the next pod; deleting it clears the entry.',
  },
  'api-difference': {
    severity: 'note',
    in: 'both',
    meaning: 'Only one API version lists this pod or container.',
    remedy: 'From 1.34, v1 hides finished pods and v1alpha1 lists them until they are deleted.',
  },
  'stranded-allocation': {
    severity: 'note',
    in: 'check',
    meaning: 'Only a finished init container holds these. They look free, and are not.',
    remedy:
      'List does not show this, and no other pod can have it until this one ends. Ask for less in the init container.',
  },
  'stale-entry': {
    severity: 'note',
    in: 'check',
    meaning: 'A checkpoint holds something for a pod that the pod list and List both lack.',
    remedy: 'The kubelet usually drops the entry when it admits the next pod.',
  },
  'sees-all-devices': {
    severity: 'note',
    in: 'check',
    meaning:
      "A container asks the runtime for all GPUs, whatever it holds, or is privileged and holds a GPU. The variable counts only on a node where NVIDIA's toolkit obeys it.",
    remedy:
      'Monitoring pods do this on purpose. For others, remove NVIDIA_VISIBLE_DEVICES=all from the pod or its image.',
  },
  'numa-split': {
    severity: 'note',
    in: 'check',
    meaning:
      "A container's CPUs, devices and memory are not on one NUMA node. It is a warning under the policy single-numa-node.",
    remedy: 'Traffic between them crosses sockets. The topology manager policy single-numa-node prevents this.',
  },
  'shared-cpu-pool': {
    severity: 'note',
    in: 'check',
    meaning:
      "These CPUs are the shared pool: the set equals the checkpoint's `defaultCpuSet`, or several pods have it while no container is without CPUs.",
    remedy: 'Through 1.22, List shows the pool for every container without exclusive CPUs. It is no allocation.',
  },
  'kubelet-down': {
    severity: 'note',
    in: 'watch',
    meaning: 'The kubelet does not answer, or restarted between two polls.',
    remedy: 'The watch goes on, and compares what the kubelet lists when it is back.',
    passesFilters: true,
  },
  'kubelet-up': {
    severity: 'note',
    in: 'watch',
    meaning: 'The kubelet answers again.',
    remedy: 'Changes follow once it has its pods back.',
    passesFilters: true,
  },
  resolved: {
    severity: 'note',
    in: 'watch',
    meaning: 'An incident that this watch has told of is over.',
    remedy: 'If you cordoned the node for the repair, uncordon it.',
    passesFilters: true,
  },
});

export type Code = keyof typeof CATALOGUE;
export const CODES = Object.keys(CATALOGUE) as Code[];

/** The codes that one view of a node can show. */
export type CheckedCode = {
  [Each in Code]: (typeof CATALOGUE)[Each]['in'] extends 'check' | 'both' ? Each : never;
}[Code];
