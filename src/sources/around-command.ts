// `diff --run`: capture, run the user's command, compare.

import { spawn } from 'node:child_process';
import { accessSync, constants, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Difference } from '../analysis/diff.ts';
import { shellWord } from '../model/phrases.ts';
import { causeOf, Trouble } from '../model/trouble.ts';
import { openCapture, timeStamp } from './capture.ts';
import type { Sides } from './compare.ts';
import { openBefore } from './compare.ts';
import type { Outcome } from './each-node.ts';
import { eachNode } from './each-node.ts';
import { LIVE, openBareSource, withGivenEvidence } from './open.ts';
import type { Reading } from './request.ts';
import type { Source } from './source.ts';

const STDERR = 2;

/** The command's output goes to stderr, so that stdout holds the report alone. */
function runInShell(command: string, { surroundings, signal }: Reading): Promise<void> {
  if (signal?.aborted) return Promise.reject(new Trouble('interrupted before the command ran'));
  surroundings.tell(`Running: ${command}`);
  return new Promise((done, fail) => {
    const child = spawn(command, { shell: true, env: surroundings.env, stdio: ['inherit', STDERR, STDERR], signal });
    child.on('error', (error) => {
      child.unref();
      fail(
        new Trouble(
          signal?.aborted ? 'interrupted while the command ran' : `the command cannot be run: ${causeOf(error)}`,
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

async function saveBefore(source: Source, reading: Reading): Promise<string> {
  const stamp = timeStamp(reading.surroundings.clock.now());
  const path = join(
    writableDirectory(),
    `podres-before-${stamp}-${process.pid}${source.extent === 'fleet' ? '' : '.json'}`,
  );
  try {
    const capture = openCapture(source, { name: path, existing: 'refuse' }, reading);
    const { results, failures } = await eachNode(source, reading, capture.take);
    const unsettled = results.find((result) => result.unsettled)?.unsettled;
    const trouble = unsettled ?? (results.length === 0 && failures[0] ? new Trouble(failures[0].error) : null);
    if (trouble) throw trouble;
    return resolve(capture.finish(failures, () => {}));
  } catch (error) {
    rmSync(path, { recursive: true, force: true });
    if (!(error instanceof Trouble)) throw error;
    throw new Trouble(
      `the command was not run, because "before" could not be captured: ${error.message}`,
      error.advice,
    );
  }
}

/** A loss can still turn into a double allocation, and `reboot` returns before the kubelet goes. */
function isWorthKeeping({ results, failures }: Outcome<Difference>): boolean {
  const isHarmed = results.some(({ findings }) => findings.some(({ severity }) => severity !== 'note'));
  return isHarmed || failures.length > 0 || results.some(({ kubeletRestarted }) => !kubeletRestarted);
}

/** `keptPath` is to be told the outcome, and gives where BEFORE can be found afterwards, or null. */
type Compare<T> = (sides: Sides, keptPath: (outcome: Outcome<Difference>) => string | null) => Promise<T>;

/** "Before" is on disk before the command starts, so it survives even a reboot. It goes only if nobody will need it. */
export async function aroundCommand<T>(
  command: string,
  beforeText: string | undefined,
  reading: Reading,
  compare: Compare<T>,
): Promise<T> {
  const live = await openBareSource(LIVE, reading);
  const run = async (path: string, keptPath: Parameters<Compare<T>>[1]): Promise<T> => {
    const before = await openBefore(path, reading);
    await runInShell(command, reading);
    return compare({ before, after: await withGivenEvidence(live, reading) }, keptPath);
  };
  if (beforeText !== undefined && beforeText !== LIVE) return run(beforeText, () => beforeText);

  const path = await saveBefore(live, reading);
  const kept = `The "before" snapshot is kept in ${shellWord(path)}`;
  let isKept = true;
  try {
    const result = await run(path, (outcome) => {
      isKept = isWorthKeeping(outcome);
      return isKept ? path : null;
    });
    if (isKept) reading.surroundings.tell(kept);
    else rmSync(path, { recursive: true, force: true });
    return result;
  } catch (error) {
    const advice = error instanceof Trouble && error.advice ? `${error.advice}\n` : '';
    throw new Trouble(causeOf(error), `${advice}${kept}\nGive that path to \`podres diff\` to compare later.`);
  }
}
