// What a test can ask for over the control socket.
import { resumeApiServer, startControlPlane } from './control-plane.ts';
import { restartPlugins, waitForPlugins } from './device-plugins.ts';
import { runClaimPod } from './dra.ts';
import { startKubelet, stopKubelet } from './kubelet.ts';
import { addNodeWithoutKubelet, reboot, reset, restartKubelet } from './node.ts';
import { deletePod, exitContainers, given, listPods, restartContainers, runPod, waitPhase } from './pods.ts';

export const methods = {
  startControlPlane,
  reset,
  runPod,
  runClaimPod,
  deletePod,
  waitPhase,
  exitContainers,
  restartContainers,
  given,
  pods: listPods,
  stopKubelet,
  startKubelet,
  restartKubelet,
  resumeApiServer,
  reboot,
  restartPlugins,
  waitForPlugins,
  addNodeWithoutKubelet,
};

export type Methods = typeof methods;
