// A one-node cluster to test against: real kubelet, API server and etcd in sealed namespaces (isolate.sh).
// The device plugins and the DRA driver are stand-ins that speak the real protocols. So is the runtime, unless
// `runtime: 'containerd'` asks for real containers and for the vendors' resources of vendors.ts.
//
// Tests get a lab from `useNode` in ../node.ts, and give podres its `hostRoot`. Each method is described in inside/.
//
//   Pods      runPod('app', { limits, command, image, containers, initContainers, sidecars, claim, static, scheduled,
//             tolerates, graceSeconds }), addPod, waitPhase, exitContainers, restartContainers, deletePod,
//             forceDeletePod, replaceDuringAllocate, pods
//   Owners    runWorkload('Deployment', 'web', { replicas, workloadSpec, claimedDevices, ...as a pod }), addWorkload,
//             deleteWorkload, rollOut, podsOf, unfinishedJobs, addDisruptionBudget
//   Truth     given('app', 'main'): devices, env, paths and cpuset, read inside a real container; containers: all of them;
//             containerHistory, sharedDevices and podHistory: all that has been since the reset; list
//   Kubelet   reset({ staticManagers, config, plugins, pluginsAsDaemonSet, journal }), reboot, stopKubelet,
//             restartKubelet({ deleteCheckpoint: 'devices' }), editKubeletConfig, deleteCheckpoint, corruptCheckpoint,
//             startKubelet, tryStartKubelet, setKubeletAge, kubeletLog, writeJournal
//   Plugins   setPluginDelay, setAllocateDelay, waitForPlugins, restartPlugins, removePlugin,
//             waitForWithdrawal, restorePlugin, setDeviceHealth, renumberDevice
//   DRA       startDraDriver, runDraDriverAsDaemonSet, setSliceDelay, waitForDraDrivers, setDraFault('refuses-prepare'),
//             loseCdiFile
//   Cluster   kubectl(['get', 'nodes']); for podres, kubectlDir on the PATH and kubeconfig or readerKubeconfig;
//             allowReading, apiObjects, addNodeWithoutKubelet
//   --run     shellCommand('restartKubelet', options)
//   Steps     adminShell(lab) in ../admin-shell.ts runs a printed command on the node
//
// Not real with containerd: there are no cgroups (it still reports cpusets), every device node is /dev/null, and no
// NVIDIA runtime turns NVIDIA_VISIBLE_DEVICES into device nodes.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { curlCommand, type MethodName, remoteMethod } from './control.ts';
import type { ControlPlaneOptions } from './inside/control-plane.ts';
import type { Methods } from './inside/methods.ts';
import type { ResetOptions } from './inside/node.ts';
import { assertLabUserCanWork } from './lab-user.ts';
import { KUBELET_KUBECONFIG, type RuntimeName } from './names.ts';
import { installedMarker, type Layout, layoutOf, RUN_DIR } from './paths.ts';
import { listPods } from './pod-resources.ts';
import { type Sandbox, sourcePath, startSandbox } from './sandbox.ts';
import { commandLine } from './shell.ts';

export { DEVICE, DRA_DRIVER, GPU, GPU_DRA_DRIVER, GPU_IDS, IMAGES, NODE, VERSIONS } from './names.ts';

export interface LabOptions extends ControlPlaneOptions {
  runtime?: RuntimeName;
  /** For the first `reset()`. */
  reset?: ResetOptions;
}

export type Lab = ReturnType<typeof labOf>;

/** Resolves with the node as `reset()` leaves it. */
export async function startLab(
  version: string,
  { runtime = 'stand-in', reset, ...controlPlane }: LabOptions = {},
): Promise<Lab> {
  if (!existsSync(installedMarker(`k8s-${version}`))) {
    throw new Error(`Kubernetes ${version} is not installed: the lab's install.ts has to run first`);
  }
  if (runtime === 'containerd') assertLabUserCanWork();
  const layout = layoutOf(mkdtempSync(`${RUN_DIR}/`));

  let sandbox: Sandbox | undefined;
  try {
    sandbox = await startSandbox(layout, version, runtime);
    writeKubectl(layout, sandbox.pid);
    await remoteMethod(layout.controlSocket, 'mirrorStateDir')(layout.state);
    await remoteMethod(layout.controlSocket, 'startControlPlane')(controlPlane);
    const lab = labOf(layout, sandbox);
    await lab.reset(reset);
    return lab;
  } catch (cause) {
    await sandbox?.stop();
    throw new Error(`The lab for Kubernetes ${version} did not start. Its logs are in ${layout.logs}`, { cause });
  }
}

function labOf(layout: Layout, sandbox: Sandbox) {
  const remote = <Name extends MethodName>(name: Name) => remoteMethod(layout.controlSocket, name);
  return {
    /** Looks like the node's file system: the kubelet's root and command line, the CRI socket, pod logs, /sys, boot ID. */
    hostRoot: layout.hostRoot,
    /** The pod-resources socket. */
    socket: layout.socket,
    runtimeSocket: layout.runtimeSocket,
    /** Holds a `kubectl` that reaches this lab and nothing else. */
    kubectlDir: layout.kubectlDir,
    /** The admin's kubeconfig. Its server can be reached only by that `kubectl`. */
    kubeconfig: layout.kubeconfig,
    /** That of a user who can only get and list: see `allowReading`. */
    readerKubeconfig: layout.readerKubeconfig,
    /** The kubelet's own, under the host root. Only with `nodeAuthorizer`. */
    kubeletKubeconfig: join(layout.hostRoot, KUBELET_KUBECONFIG),
    /** The working directory of `runShell`, which `reset()` empties. */
    shellDir: layout.shellDir,
    /** The sandbox sees this, read-only, as /lab/src. */
    codeDir: layout.code,
    /** Holds one log for each program, until `stop()`. */
    logs: layout.logs,
    /** The kubelet's log at --v=2, since the last `reset()`. */
    kubeletLog: join(layout.logs, 'kubelet.log'),
    pid: sandbox.pid,

    reset: remote('reset'),
    runPod: remote('runPod'),
    addWorkload: remote('addWorkload'),
    runWorkload: remote('runWorkload'),
    deleteWorkload: remote('deleteWorkload'),
    rollOut: remote('rollOut'),
    podHistory: remote('podHistory'),
    unfinishedJobs: remote('unfinishedJobs'),
    podsOf: remote('podsOf'),
    addDisruptionBudget: remote('addDisruptionBudget'),
    addPod: remote('addPod'),
    requestDeletion: remote('requestDeletion'),
    forceDeletePod: remote('forceDeletePod'),
    deletePod: remote('deletePod'),
    replaceDuringAllocate: remote('replaceDuringAllocate'),
    waitPhase: remote('waitPhase'),
    exitContainers: remote('exitContainers'),
    restartContainers: remote('restartContainers'),
    given: remote('given'),
    containers: remote('containers'),
    containerHistory: remote('containerHistory'),
    sharedDevices: remote('sharedDevices'),
    writeJournal: remote('writeJournal'),
    runShell: remote('runShell'),
    pods: remote('pods'),
    editKubeletConfig: remote('editKubeletConfig'),
    deleteCheckpoint: remote('deleteCheckpoint'),
    corruptCheckpoint: remote('corruptCheckpoint'),
    tryStartKubelet: remote('tryStartKubelet'),
    setKubeletAge: remote('setKubeletAge'),
    stopKubelet: remote('stopKubelet'),
    startKubelet: remote('startKubelet'),
    restartKubelet: remote('restartKubelet'),
    resumeApiServer: remote('resumeApiServer'),
    reboot: remote('reboot'),
    restartPlugins: remote('restartPlugins'),
    waitForPlugins: remote('waitForPlugins'),
    waitForWithdrawal: remote('waitForWithdrawal'),
    setPluginDelay: remote('setPluginDelay'),
    setAllocateDelay: remote('setAllocateDelay'),
    removePlugin: remote('removePlugin'),
    setDeviceHealth: remote('setDeviceHealth'),
    renumberDevice: remote('renumberDevice'),
    restorePlugin: remote('restorePlugin'),
    startDraDriver: remote('startDraDriver'),
    runDraDriverAsDaemonSet: remote('runDraDriverAsDaemonSet'),
    waitForDraDrivers: remote('waitForDraDrivers'),
    setSliceDelay: remote('setSliceDelay'),
    setDraFault: remote('setDraFault'),
    loseCdiFile: remote('loseCdiFile'),
    allowReading: remote('allowReading'),
    apiObjects: remote('apiObjects'),
    addNodeWithoutKubelet: remote('addNodeWithoutKubelet'),

    /** One v1 List call, made without podres. */
    list: () => listPods(layout.socket),

    /** Gives stdout, and fails if kubectl does. */
    async kubectl(args: string[], input = ''): Promise<string> {
      const running = promisify(execFile)(join(layout.kubectlDir, 'kubectl'), args);
      running.child.stdin?.end(input);
      return (await running).stdout;
    },

    /** A shell command line that calls one of the methods above, and exits non-zero if that fails. */
    shellCommand<Name extends MethodName>(name: Name, ...args: Parameters<Methods[Name]>): string {
      return curlCommand(layout.controlSocket, name, args);
    },

    async stop(): Promise<void> {
      await sandbox.stop();
      rmSync(layout.dir, { recursive: true, force: true });
    },
  };
}

function writeKubectl(layout: Layout, pid: number): void {
  const command = commandLine(['bash', sourcePath('kubectl.sh'), String(pid), layout.state]);
  mkdirSync(layout.kubectlDir);
  writeFileSync(join(layout.kubectlDir, 'kubectl'), `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 });
}
