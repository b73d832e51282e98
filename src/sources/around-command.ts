// `diff --run`: capture, run the user's command, compare.
import { spawn } from 'node:child_process';
import { accessSync, constants, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { type Context, note } from '../cli/context.ts';
import { shellWord } from '../model/phrases.ts';
import { causeOf, Trouble } from '../model/trouble.ts';
import { saveSource, timeStamp } from './capture.ts';
import type { Source } from './source.ts';

const STDERR = 2;

/** The command's output goes to stderr, so that stdout holds the report alone. */
export function runInShell(command: string, context: Context, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.reject(new Trouble('interrupted before the command ran'));
  note(context, `Running: ${command}`);
  return new Promise((done, fail) => {
    const child = spawn(command, { shell: true, env: context.env, stdio: ['inherit', STDERR, STDERR], signal });
    child.on('error', (error) => {
      child.unref();
      fail(
        new Trouble(
          signal.aborted ? 'interrupted while the command ran' : `the command cannot be run: ${causeOf(error)}`,
        ),
      );
    });
    child.on('exit', (status, killer) => {
      if (status === 0) done();
      else fail(new Trouble(`the command ${killer ? `was ended by ${killer}` : `failed with status ${status}`}`));
    });
  });
}

function writableDirectory(): string {
  try {
    accessSync('.', constants.W_OK);
    return '.';
  } catch {
    return tmpdir();
  }
}

async function saveBefore(source: Source, context: Context): Promise<string> {
  const name = `podres-before-${timeStamp(context.clock.now())}-${process.pid}${source.isFleet ? '' : '.json'}`;
  const path = join(writableDirectory(), name);
  try {
    const { nodeCount, failures, unsettled } = await saveSource(source, path, false, context);
    const trouble = unsettled[0] ?? (nodeCount === 0 && failures[0] ? new Trouble(failures[0].error) : null);
    if (trouble) throw trouble;
    return resolve(path);
  } catch (error) {
    rmSync(path, { recursive: true, force: true });
    if (!(error instanceof Trouble)) throw error;
    throw new Trouble(
      `the command was not run, because "before" could not be captured: ${error.message}`,
      error.advice,
    );
  }
}

/**
 * "Before" is on disk before the command starts, so it survives even a reboot.
 * It is removed only when `compare` says that nobody will need it again.
 */
export async function withSavedBefore<T extends { isWorthKeeping: boolean }>(
  source: Source,
  context: Context,
  compare: (path: string) => Promise<T>,
): Promise<T> {
  const path = await saveBefore(source, context);
  const kept = `The "before" snapshot is kept in ${shellWord(path)}`;
  try {
    const result = await compare(path);
    if (result.isWorthKeeping) note(context, kept);
    else rmSync(path, { recursive: true, force: true });
    return result;
  } catch (error) {
    const advice = error instanceof Trouble && error.advice ? `${error.advice}\n` : '';
    throw new Trouble(causeOf(error), `${advice}${kept}\nGive that path to \`podres diff\` to compare later.`);
  }
}
