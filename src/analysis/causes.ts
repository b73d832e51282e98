import type { Finding } from '../model/finding.ts';
import type { NodeView } from './view.ts';

/** Gives a loss its cause, where the evidence shows it. `earlier` is BEFORE, in a diff. */
export function explained(findings: Finding[], _view: NodeView, _earlier: NodeView | null): Finding[] {
  return findings;
}
