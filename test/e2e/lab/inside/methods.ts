// What a test can ask for over the control socket.
import { resumeApiServer, startControlPlane } from './control-plane.ts';
import { removePlugin, restartPlugins, setDeviceHealth, setPluginDelay, waitForPlugins } from './device-plugins.ts';
import { startDraDriver } from './dra.ts';
import { editKubeletConfig, startKubelet, stopKubelet, tryStartKubelet } from './kubelet.ts';
import * as node from './node.ts';
import * as pods from './pods.ts';
import { givenToAll } from './runtime.ts';

export const methods = {
  ...node,
  ...pods,
  startControlPlane,
  resumeApiServer,
  containers: givenToAll,
  editKubeletConfig,
  stopKubelet,
  startKubelet,
  tryStartKubelet,
  restartPlugins,
  waitForPlugins,
  setPluginDelay,
  removePlugin,
  setDeviceHealth,
  startDraDriver,
};

export type Methods = typeof methods;
