// What a test can ask for over the control socket.

import { releaseClaims } from './claims.ts';
import { resumeApiServer, startControlPlane } from './control-plane.ts';
import {
  removePlugin,
  restartPlugins,
  restorePlugin,
  setAllocateDelay,
  setDeviceHealth,
  setPluginDelay,
  waitForPlugins,
} from './device-plugins.ts';
import { loseCdiFile, setDraFault, startDraDriver } from './dra.ts';
import { editKubeletConfig, startKubelet, stopKubelet, tryStartKubelet } from './kubelet.ts';
import * as node from './node.ts';
import { runOnNode } from './node-commands.ts';
import * as pods from './pods.ts';
import { allowReading, apiObjects } from './reader.ts';
import { givenToAll } from './runtime.ts';
import * as workloads from './workloads.ts';

export const methods = {
  ...node,
  ...pods,
  ...workloads,
  runOnNode,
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
  setAllocateDelay,
  removePlugin,
  restorePlugin,
  setDeviceHealth,
  startDraDriver,
  setDraFault,
  loseCdiFile,
  releaseClaims,
  allowReading,
  apiObjects,
};

export type Methods = typeof methods;
