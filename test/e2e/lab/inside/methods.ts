// What a test can ask for over the control socket.

import { containerHistory, sharedDevices } from './container-history.ts';
import { resumeApiServer, startControlPlane } from './control-plane.ts';
import {
  removePlugin,
  renumberDevice,
  restartPlugins,
  restorePlugin,
  setAllocateDelay,
  setDeviceHealth,
  setPluginDelay,
  waitForPlugins,
  waitForWithdrawal,
} from './device-plugins.ts';
import {
  loseCdiFile,
  runDraDriverAsDaemonSet,
  setDraFault,
  setSliceDelay,
  startDraDriver,
  waitForDraDrivers,
} from './dra.ts';
import { writeJournal } from './journal.ts';
import { editKubeletConfig, setKubeletAge, startKubelet, stopKubelet, tryStartKubelet } from './kubelet.ts';
import * as node from './node.ts';
import { mirrorStateDir, runOnNode, runShell } from './node-commands.ts';
import { podHistory } from './pod-history.ts';
import * as pods from './pods.ts';
import { allowReading, apiObjects } from './reader.ts';
import { givenToAll } from './runtime.ts';
import {
  addDisruptionBudget,
  addWorkload,
  deleteWorkload,
  podsOf,
  rollOut,
  runWorkload,
  unfinishedJobs,
} from './workloads.ts';

export const methods = {
  ...node,
  ...pods,
  addWorkload,
  runWorkload,
  deleteWorkload,
  rollOut,
  podsOf,
  podHistory,
  unfinishedJobs,
  addDisruptionBudget,
  containerHistory,
  sharedDevices,
  writeJournal,
  mirrorStateDir,
  runShell,
  runOnNode,
  startControlPlane,
  resumeApiServer,
  containers: givenToAll,
  editKubeletConfig,
  setKubeletAge,
  stopKubelet,
  startKubelet,
  tryStartKubelet,
  restartPlugins,
  waitForPlugins,
  waitForWithdrawal,
  setPluginDelay,
  setAllocateDelay,
  removePlugin,
  restorePlugin,
  setDeviceHealth,
  renumberDevice,
  startDraDriver,
  runDraDriverAsDaemonSet,
  waitForDraDrivers,
  setSliceDelay,
  setDraFault,
  loseCdiFile,
  allowReading,
  apiObjects,
};

export type Methods = typeof methods;
