// A report, or one node of it, in one word.

import { sum } from './collections.ts';
import { countsOf } from './finding.ts';
import type { Accounted, Finding } from './schema/report.ts';

/** From best to worst. */
export const VERDICTS = ['ok', 'partial', 'warning', 'fault'] as const;
export type Verdict = (typeof VERDICTS)[number];

export function sumAccounted(all: Accounted[]): Accounted {
  const totalOf = (table: keyof Accounted): Accounted['devices'] => ({
    total: sum(all.map((each) => each[table].total)),
    healthy: sum(all.map((each) => each[table].healthy)),
    unknown: sum(all.map((each) => each[table].unknown)),
  });
  return { devices: totalOf('devices'), containers: totalOf('containers') };
}

/** `isComplete`: there is no gap, and no warning or fault that is not among `shown`. */
export function verdictOf(shown: Finding[], { devices, containers }: Accounted, isComplete: boolean): Verdict {
  const { fault, warning } = countsOf(shown);
  if (fault + warning > 0) return fault > 0 ? 'fault' : 'warning';
  return isComplete && devices.healthy === devices.total && containers.healthy === containers.total ? 'ok' : 'partial';
}
