import { check, fromCheckpoints, withCheckpoints } from '../../../support/analysis.ts';
import { having } from '../../../support/machines.ts';

/** What is said against a checkpoint: beside a listing or, without one, alone. */
export function faultsIn(state, evidence, listing = null) {
  const snapshot = listing ? withCheckpoints(listing, [state]) : fromCheckpoints(state);
  return check(having(snapshot, evidence)).findings.filter(({ code }) => code === 'checkpoint-invalid');
}

/** Without the outcome, which follows. */
export const reasonOf = ({ message }) => message.split(' The kubelet ')[0];
