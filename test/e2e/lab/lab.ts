// A one-node cluster to test against: real kubelet, API server and etcd in sealed namespaces (isolate.sh).
// The device plugins and the DRA driver are stand-ins that speak the real protocols. So is the runtime, unless
// `runtime: 'containerd'` asks for real containers and for the vendors' resources of vendors.ts.
//
// Tests get a lab from `useNode` in ../node.ts, and give podres its `hostRoot`. Each method is described in inside/.
//
//   Pods      runPod('app', { limits, command, image, containers, initContainers, sidecars, claim, static }), addPod,
//             waitPhase, exitContainers, restartContainers, deletePod, forceDeletePod, pods, runReplicaSet
//   Truth     given('app', 'main'): devices, env, paths and cpuset, read inside a real container; containers: all of them
//   Kubelet   reset({ staticManagers, config, plugins }), restartKubelet({ deleteCheckpoint: 'devices' }), reboot, stopKubelet,
//             editKubeletConfig, deleteCheckpoint, corruptCheckpoint, startKubelet, tryStartKubelet, kubeletLog
//   Plugins   setPluginDelay, waitForPlugins, restartPlugins, removePlugin, restorePlugin, setDeviceHealth
//   DRA       startDraDriver, setDraFault('refuses-prepare'), loseCdiFile, releaseClaims
//   Cluster   kubectl(['get', 'nodes']); for podres, kubectlDir on the PATH and kubeconfig or readerKubeconfig;
//             allowReading, apiObjects, addNodeWithoutKubelet
//   --run     shellCommand('restartKubelet', options)
//
// Not real with containerd: there are no cgroups (it still reports cpusets), every device node is /dev/null, and no
// NVIDIA runtime turns NVIDIA_VISIBLE_DEVICES into device nodes.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { curlCommand, forwardingCommand, type MethodName, remoteMethod } from './control.ts';
import type { Methods } from './inside/methods.ts';
import type { ResetOptions } from './inside/node.ts';
import { assertLabUserCanWork } from './lab-user.ts';
import type { RuntimeName } from './names.ts';
import { installedMarker, type Layout, layoutOf, RUN_DIR } from './paths.ts';
import { listPods } from './pod-resources.ts';
import { type Sandbox, sourcePath, startSandbox } from './sandbox.ts';
import { commandLine } from './shell.ts';

export { DEVICE, DRA_DRIVER, GPU, GPU_DRA_DRIVER, GPU_IDS, IMAGES, NODE, VERSIONS } from './names.ts';

export interface LabOptions {
  /** Also run kube-controller-manager and kube-scheduler, so that a DaemonSet gets its pods. */
  controllers?: boolean;
  runtime?: RuntimeName;
  /** For the first `reset()`. */
  reset?: ResetOptions;
}

export type Lab = ReturnType<typeof labOf>;

/** Resolves with the node as `reset()` leaves it. */
export async function startLab(
  version: string,
  { controllers = false, runtime = 'stand-in', reset }: LabOptions = {},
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
    await remoteMethod(layout.controlSocket, 'startControlPlane')({ controllers });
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
    /** Holds one log for each program, until `stop()`. */
    logs: layout.logs,
    /** The kubelet's log at --v=2, since the last `reset()`. */
    kubeletLog: join(layout.logs, 'kubelet.log'),
    pid: sandbox.pid,

    reset: remote('reset'),
    runPod: remote('runPod'),
    runReplicaSet: remote('runReplicaSet'),
    runPluginsAsDaemonSet: remote('runPluginsAsDaemonSet'),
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
    pods: remote('pods'),
    editKubeletConfig: remote('editKubeletConfig'),
    deleteCheckpoint: remote('deleteCheckpoint'),
    corruptCheckpoint: remote('corruptCheckpoint'),
    tryStartKubelet: remote('tryStartKubelet'),
    stopKubelet: remote('stopKubelet'),
    startKubelet: remote('startKubelet'),
    restartKubelet: remote('restartKubelet'),
    resumeApiServer: remote('resumeApiServer'),
    reboot: remote('reboot'),
    restartPlugins: remote('restartPlugins'),
    waitForPlugins: remote('waitForPlugins'),
    setPluginDelay: remote('setPluginDelay'),
    setAllocateDelay: remote('setAllocateDelay'),
    removePlugin: remote('removePlugin'),
    setDeviceHealth: remote('setDeviceHealth'),
    restorePlugin: remote('restorePlugin'),
    startDraDriver: remote('startDraDriver'),
    setDraFault: remote('setDraFault'),
    loseCdiFile: remote('loseCdiFile'),
    releaseClaims: remote('releaseClaims'),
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

    /** The body of a stub for `systemctl`, `crictl` or `mv`, which acts on the lab's node. */
    nodeCommand: (program: string) => forwardingCommand(layout.controlSocket, 'runOnNode', program),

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
