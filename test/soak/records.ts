// A history on disk:
//   history.json                       the version and the actions, for --replay
//   watch-MODE.jsonl, kubelet.log
//   NNN/step.json, pods.json           the actions and the truth after them; step 000 is the empty node
//   NNN/with-runtime.json, without-runtime.json   podres's snapshots
//   NNN/verdicts.json                  what `check` and `diff` say of those files
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Action } from './actions.ts';
import type { Harm } from './harms.ts';
import type { Truth } from './truth.ts';

export interface History {
  version: string;
  steps: Action[][];
}

export interface Step {
  actions: Action[];
  startedAt: number;
  truth: Truth;
  /** Seen between two actions of the step. */
  passing: Harm[];
}

export function stepDir(dir: string, index: number): string {
  return join(dir, String(index).padStart(3, '0'));
}

export function readJson<Value>(...path: string[]): Value {
  return JSON.parse(readFileSync(join(...path), 'utf8'));
}

/** Whole or not at all, since `watch` reads the pod list at any moment. */
export function writeJson(file: string, value: unknown): void {
  writeFileSync(`${file}.new`, `${JSON.stringify(value, null, 1)}\n`);
  renameSync(`${file}.new`, file);
}
