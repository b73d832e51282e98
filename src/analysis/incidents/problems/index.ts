import type { IncidentKind } from '../../../model/schema/incident.ts';
import { checkpointMismatch, checkpointRefused, pinningNotApplied, unexplained, unpinned } from './kubelet.ts';
import {
  deviceMissing,
  rejected,
  releaseBlocked,
  released,
  restartRisk,
  startBlocked,
  unexpectedPods,
} from './pods.ts';
import type { Problem } from './problem.ts';
import { forgotten, offeredTwice, orphaned, selfAssigned, shared } from './sharing.ts';
import { deviceUnavailable, pluginDown } from './supply.ts';

export const PROBLEMS: Record<IncidentKind, Problem> = {
  'checkpoint-refused': checkpointRefused,
  forgotten,
  orphaned,
  'self-assigned': selfAssigned,
  shared,
  'offered-twice': offeredTwice,
  'plugin-down': pluginDown,
  'device-unavailable': deviceUnavailable,
  'device-missing': deviceMissing,
  'start-blocked': startBlocked,
  rejected,
  'release-blocked': releaseBlocked,
  unpinned,
  'pinning-not-applied': pinningNotApplied,
  'checkpoint-mismatch': checkpointMismatch,
  released,
  'restart-risk': restartRisk,
  'unexpected-pods': unexpectedPods,
  unexplained,
};
