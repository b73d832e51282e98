// A history on disk:
//   history.json                        the version and the actions, for --replay
//   record-MODE/, watch-MODE.jsonl      what each live `watch` recorded and printed
//   NNN/step.json                       the actions and the truth after them; step 000 is the empty node
//   NNN/node.json, api.json, kubelet.log   a capture at rest: podres's snapshot, and what a user could add to it
//   NNN/churn/                          a capture among the actions, with its span.json
// Judging adds all.json to each capture: the snapshot with the other two files, as the current podres reads them.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Action } from './actions.ts';
import type { Truth, View } from './truth.ts';

/** `node` is what the node tells without a pod list or a log. `all` adds the API's objects and, but for `watch`, the log. */
export const MODES = ['node', 'all'] as const;
export type Mode = (typeof MODES)[number];

export interface History {
  version: string;
  steps: Action[][];
}

export interface Span {
  from: number;
  to: number;
}

export interface Step {
  actions: Action[];
  startedAt: number;
  truth: Truth;
  /** Seen between two actions of the step. */
  passing: View[];
}

export function stepDir(dir: string, index: number): string {
  return join(dir, String(index).padStart(3, '0'));
}

export function readJson<Value>(...path: string[]): Value {
  return JSON.parse(readFileSync(join(...path), 'utf8'));
}

/** Whole or not at all, since `watch` reads the API's objects at any moment. */
export function writeJson(file: string, value: unknown): void {
  writeFileSync(`${file}.new`, `${JSON.stringify(value)}\n`);
  renameSync(`${file}.new`, file);
}
