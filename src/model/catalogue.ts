// Every finding code, in the order in which a pod's findings are shown. Their messages are in analysis/words.ts.

/** From least to most severe. */
export const SEVERITIES = ['note', 'warning', 'fault'] as const;
export type Severity = (typeof SEVERITIES)[number];

interface CatalogueEntry {
  /** The default severity. */
  severity: Severity;
  in: 'check' | 'diff' | 'both' | 'watch';

  /** A healthy node can show it for this long, so on a live node it counts only if it lasts. */
  transientMs?: number;
  /** The finding is not about a listed pod, so filters never hide it. */
  passesFilters?: true;
}

/** Keeps the literal type of each `in`, so that the compiler can demand a check for each code. */
function catalogue<const Entries extends Record<string, CatalogueEntry>>(
  entries: Entries,
): { [Code in keyof Entries]: CatalogueEntry & { in: Entries[Code]['in'] } } {
  return entries;
}

export const CATALOGUE = catalogue({
  'double-allocation': { severity: 'fault', in: 'both' },
  'allocation-lost': { severity: 'fault', in: 'diff' },
  'allocation-changed': { severity: 'fault', in: 'diff' },
  'admission-failed': { severity: 'fault', in: 'both' },
  'pod-stopped': { severity: 'fault', in: 'both' },
  'unrecorded-device': { severity: 'fault', in: 'both' },
  'request-unmet': { severity: 'fault', in: 'both' },
  'start-blocked': { severity: 'fault', in: 'both' },
  'device-missing': { severity: 'fault', in: 'both' },
  'device-gone': { severity: 'fault', in: 'both', transientMs: 3000 },
  'unexpected-pod': { severity: 'fault', in: 'check' },
  'missing-pod': { severity: 'fault', in: 'check', passesFilters: true },
  'cpu-in-shared-pool': { severity: 'fault', in: 'check', passesFilters: true },
  'checkpoint-invalid': { severity: 'fault', in: 'check', transientMs: 300, passesFilters: true },
  'orphan-container': { severity: 'warning', in: 'both', transientMs: 3000 },
  'pinning-not-applied': { severity: 'warning', in: 'both', transientMs: 12_000 },
  'device-not-allocatable': { severity: 'warning', in: 'check' },
  'unhealthy-devices': { severity: 'warning', in: 'check' },
  'fewer-than-peers': { severity: 'warning', in: 'check' },
  'device-not-offered': { severity: 'warning', in: 'check' },
  'plugin-failing': { severity: 'warning', in: 'check', passesFilters: true },
  'plugin-conflict': { severity: 'warning', in: 'check' },
  'offered-twice': { severity: 'warning', in: 'both', transientMs: 3000 },
  'release-blocked': { severity: 'warning', in: 'both' },
  unaccounted: { severity: 'warning', in: 'check', transientMs: 12_000 },
  'restart-risk': { severity: 'warning', in: 'check' },
  'checkpoint-mismatch': { severity: 'warning', in: 'check', transientMs: 300 },
  'duplicate-entries': { severity: 'warning', in: 'both' },
  'allocatable-changed': { severity: 'warning', in: 'diff', transientMs: 10_000 },
  'kubelet-changed': { severity: 'note', in: 'diff' },
  'pod-added': { severity: 'note', in: 'diff' },
  'pod-removed': { severity: 'note', in: 'diff' },
  'pod-finished': { severity: 'note', in: 'diff' },
  'pod-recreated': { severity: 'note', in: 'diff' },
  'allocation-released': { severity: 'note', in: 'diff' },
  'allocation-gained': { severity: 'note', in: 'diff' },
  'finished-pod': { severity: 'note', in: 'check' },
  'api-difference': { severity: 'note', in: 'both' },
  'stranded-allocation': { severity: 'note', in: 'check' },
  'stale-entry': { severity: 'note', in: 'check' },
  'sees-all-devices': { severity: 'note', in: 'check' },
  'numa-split': { severity: 'note', in: 'check' },
  'shared-cpu-pool': { severity: 'note', in: 'check' },
  'kubelet-down': { severity: 'note', in: 'watch', passesFilters: true },
  'kubelet-up': { severity: 'note', in: 'watch', passesFilters: true },
  resolved: { severity: 'note', in: 'watch', passesFilters: true },
});

export type Code = keyof typeof CATALOGUE;
export const CODES = Object.keys(CATALOGUE) as Code[];

/** The codes that `check` can report. */
export type CheckedCode = {
  [Each in Code]: (typeof CATALOGUE)[Each]['in'] extends 'check' | 'both' ? Each : never;
}[Code];
