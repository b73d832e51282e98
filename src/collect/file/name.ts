// The name of a file as the user types it.
import { existsSync } from 'node:fs';
import { APIS } from '../../model/enums.ts';
import { STDIN_PATH } from '../../model/limits.ts';
import { KubeletUnavailable } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import type { DumpChoice } from './dump.ts';

const DAMAGED = 'Nothing was read from it. Look at that place in the file, or capture it again.';

export interface FileName {
  path: string;
  pick: DumpChoice | null;
}

function existingPath(name: string): string | undefined {
  if (name === '-' || name === STDIN_PATH) return STDIN_PATH;
  return [name, `${name}.json`].find((path) => existsSync(path));
}

export function labelOf(path: string): string {
  return path === STDIN_PATH ? 'standard input' : path;
}

function parsePick(text: string): DumpChoice {
  const pick = /^\d+$/.test(text) ? Number(text) : APIS.find((api) => api === text);
  if (pick === undefined)
    throw new Trouble(`@${text} picks nothing`, "After the @ comes v1, v1alpha1 or a dump's number.");
  return pick;
}

/** `NAME`, `NAME.json`, `-`, and any of them with `@PICK`. A file that has an @ in its name comes first. */
export function resolveFileName(text: string, advice = ''): FileName {
  const whole = existingPath(text);
  if (whole) return { path: whole, pick: null };
  const at = text.lastIndexOf('@');
  const path = at > 0 ? existingPath(text.slice(0, at)) : undefined;
  if (path) return { path, pick: parsePick(text.slice(at + 1)) };
  const name = text.replace(/@(v1|v1alpha1|\d+)$/, '');
  throw new Trouble(
    `there is no file ${name}${name.endsWith('.json') ? '' : `, and no ${name}.json`}`,
    `Check the name and the directory.${advice && ` ${advice}`}`,
  );
}

/** `before/after` names two sources, if there is no such path and both are there. */
export function splitPair(text: string): [string] | [string, string] {
  const cuts = existingPath(text) ? [] : [...text.matchAll(/\//g)].map(({ index }) => index);
  const pairs = cuts.map((at): [string, string] => [text.slice(0, at), text.slice(at + 1)]);
  return pairs.find((pair) => pair.every((name) => existingPath(name))) ?? [text];
}

/** `get pod NAME` and `list pods` are habits from kubectl. A file of that name comes first. */
export function refuseResourceType(word: string | undefined, source: string | undefined): void {
  if (!/^(po|pods?)$/.test(word ?? '') || source === undefined || existingPath(source.replace(/@\w+$/, ''))) return;
  throw new Trouble(
    `there is no file ${source}`,
    `Unlike kubectl, podres takes no resource type: leave out "${word}".`,
  );
}

/** Puts the file's name before whatever goes wrong with it. */
export async function aboutFile<T>(path: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Trouble)) throw error;
    const [message, advice] = [`${labelOf(path)}: ${error.message}`, error.advice ?? DAMAGED];
    if (error instanceof KubeletUnavailable) throw new KubeletUnavailable(message, advice, error.partialSnapshot);
    throw new Trouble(message, advice);
  }
}

/** A pipe, or the shell's `<(...)`, was filled before the command. A file may be written by the command itself. */
export function isPiped(name: string): boolean {
  return /^(-|\/dev\/stdin|\/(dev|proc\/self)\/fd\/\d+)(@\w+)?$/.test(name);
}
