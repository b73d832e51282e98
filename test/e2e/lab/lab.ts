// A one-node cluster to test against: real kubelet, API server and etcd in sealed namespaces (isolate.sh).
// The container runtime, device plugins and DRA driver are stand-ins that speak the real protocols.
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { curlCommand, type MethodName, remoteMethod } from './control.ts';
import type { Methods } from './inside/methods.ts';
import { installedMarker, type Layout, layoutOf, RUN_DIR } from './paths.ts';
import { type Sandbox, sourcePath, startSandbox } from './sandbox.ts';
import { commandLine } from './shell.ts';

export { DEVICE, GPU, NODE, VERSIONS } from './names.ts';

export interface LabOptions {
  /** Also run kube-controller-manager and kube-scheduler, so that a DaemonSet gets its pods. */
  controllers?: boolean;
}

export type Lab = ReturnType<typeof labOf>;

/** Resolves with the node as `reset()` leaves it. */
export async function startLab(version: string, { controllers = false }: LabOptions = {}): Promise<Lab> {
  if (!existsSync(installedMarker(`k8s-${version}`))) {
    throw new Error(`Kubernetes ${version} is not installed: the lab's install.ts has to run first`);
  }
  mkdirSync(RUN_DIR, { recursive: true });
  const layout = layoutOf(mkdtempSync(`${RUN_DIR}/`));

  let sandbox: Sandbox | undefined;
  try {
    sandbox = await startSandbox(layout, version);
    writeKubectl(layout, sandbox.pid);
    await remoteMethod(layout.controlSocket, 'startControlPlane')({ controllers });
    const lab = labOf(layout, sandbox);
    await lab.reset();
    return lab;
  } catch (cause) {
    await sandbox?.stop();
    throw new Error(`The lab for Kubernetes ${version} did not start. Its logs are in ${layout.logs}`, { cause });
  }
}

function labOf(layout: Layout, sandbox: Sandbox) {
  const remote = <Name extends MethodName>(name: Name) => remoteMethod(layout.controlSocket, name);
  return {
    /** Looks like the node's file system: the kubelet's root, pod logs, host name, boot ID and NUMA nodes. */
    hostRoot: layout.hostRoot,
    /** The pod-resources socket. */
    socket: layout.socket,
    /** Holds a `kubectl` that reaches this lab and nothing else. */
    kubectlDir: layout.kubectlDir,
    /** The admin's kubeconfig. Its server can be reached only by that `kubectl`. */
    kubeconfig: layout.kubeconfig,
    /** Holds one log for each program, until `stop()`. */
    logs: layout.logs,
    pid: sandbox.pid,

    reset: remote('reset'),
    runPod: remote('runPod'),
    runClaimPod: remote('runClaimPod'),
    deletePod: remote('deletePod'),
    waitPhase: remote('waitPhase'),
    exitContainers: remote('exitContainers'),
    restartContainers: remote('restartContainers'),
    given: remote('given'),
    pods: remote('pods'),
    stopKubelet: remote('stopKubelet'),
    startKubelet: remote('startKubelet'),
    restartKubelet: remote('restartKubelet'),
    resumeApiServer: remote('resumeApiServer'),
    reboot: remote('reboot'),
    restartPlugins: remote('restartPlugins'),
    waitForPlugins: remote('waitForPlugins'),
    addNodeWithoutKubelet: remote('addNodeWithoutKubelet'),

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
