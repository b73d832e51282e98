// Where the lab lives on the machine.
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

export const LAB_DIR = resolve(process.env.PODRES_LAB_DIR || join(tmpdir(), 'podres-lab'));
/** One conda environment for each set of programs. The sandbox sees it, read-only, as /lab/env. */
export const ENV_DIR = join(LAB_DIR, 'env');
/** One directory for each running lab. */
export const RUN_DIR = join(LAB_DIR, 'run');

/** Written last, so that an interrupted install does not pass for a finished one. */
export function installedMarker(environment: string): string {
  return join(ENV_DIR, environment, '.installed');
}

export type Layout = ReturnType<typeof layoutOf>;

/** The files of one lab. The sandbox can write under `state` and nowhere else. */
export function layoutOf(dir: string) {
  const state = join(dir, 'state');
  const hostRoot = join(state, 'host');
  return {
    dir,
    code: join(dir, 'code'),
    kubectlDir: join(dir, 'bin'),
    state,
    logs: join(state, 'logs'),
    kubeconfig: join(state, 'kubeconfig'),
    readerKubeconfig: join(state, 'reader-kubeconfig'),
    controlSocket: join(state, 'control.sock'),
    shellDir: join(state, 'shell'),
    hostRoot,
    runtimeSocket: join(hostRoot, 'run/containerd/containerd.sock'),
    socket: join(hostRoot, 'var/lib/kubelet/pod-resources/kubelet.sock'),
  };
}
