// A history on disk:
//   history.json                        the version and the actions, for --replay
//   record-MODE/, watch-MODE.jsonl      what each live `watch` recorded and printed
//   NNN/step.json                       the actions and the truth after them; step 000 is the empty node
//   NNN/node.json, api.json, kubelet.log   a capture at rest: podres's snapshot, and what a user could add to it
//   NNN/churn/                          a capture among the actions, with its span.json
//   empty-lists/                        from 1.34: see `writeEmptyLists`
//   kubelet.log, containers.json, account.txt   for people: the whole log, each container's life, and each step's harms
// Judging adds log.json and all.json to each capture: the snapshot with more evidence, as the current podres reads it.
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Action } from './actions.ts';
import type { Happenings, Truth, View } from './truth.ts';

/** `node` is a node without a journal or API access. `log` adds the kubelet's log, and `all` the API's objects too. */
export const MODES = ['node', 'log', 'all'] as const;
export type Mode = (typeof MODES)[number];
export const WATCHED_MODES: Mode[] = ['node', 'all'];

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
  happened: Happenings;
}

export function stepDir(dir: string, index: number): string {
  return join(dir, String(index).padStart(3, '0'));
}

/** A List of several kinds cannot say that there is no claim or no slice, as the API server did. */
export function writeEmptyLists(dir: string): void {
  mkdirSync(join(dir, 'empty-lists'));
  for (const kind of ['ResourceClaimList', 'ResourceSliceList']) {
    writeJson(join(dir, 'empty-lists', `${kind}.json`), { apiVersion: 'resource.k8s.io/v1', kind, items: [] });
  }
}

export function evidenceFlags(mode: Mode, dir: string, capture: string): string[] {
  const log = join(capture, 'kubelet.log');
  const files = {
    node: [],
    log: [log],
    all: [log, join(capture, 'api.json'), ...[join(dir, 'empty-lists')].filter(existsSync)],
  };
  return files[mode].flatMap((file) => ['--with', file]);
}

export function readJson<Value>(...path: string[]): Value {
  return JSON.parse(readFileSync(join(...path), 'utf8'));
}

export function writeJson(file: string, value: unknown): void {
  writeWhole(file, `${JSON.stringify(value)}\n`);
}

/** Whole or not at all, since `watch` reads its evidence at any moment. */
export function writeWhole(file: string, text: string): void {
  writeFileSync(`${file}.new`, text);
  renameSync(`${file}.new`, file);
}
