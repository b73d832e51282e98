// `diff --run`: capture, run the user's command, compare.

import { spawn } from 'node:child_process';
import { accessSync, constants, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import type { Difference } from '../../analysis/diff/index.ts';
import { loadEvidence } from '../../collect/file/given-evidence.ts';
import { LIVE, openBareSource, withAdded, withGivenEvidence } from '../../collect/open.ts';
import type { ReadOptions } from '../../collect/request.ts';
import type { Source } from '../../collect/source.ts';
import { without } from '../../model/collections.ts';
import { unreadEvidence, withGaps } from '../../model/gap.ts';
import { shellWord } from '../../model/phrases.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { causeOf, Trouble } from '../../model/trouble.ts';
import type { Outcome } from '../each-node.ts';
import { eachNode } from '../each-node.ts';
import { openCapture, timeStamp } from '../snapshot.ts';
import { type Intent, prepare, refuseFailures } from './before-command.ts';
import type { Sides } from './compare.ts';
import { openBefore } from './compare.ts';

const STDERR = 2;

/** The command's output goes to stderr, so that stdout holds the report alone. */
function runInShell(command: string, { environment, signal }: ReadOptions): Promise<void> {
  if (signal?.aborted) return Promise.reject(new Trouble('interrupted before the command ran'));
  environment.tell(`Running: ${command}`);
  return new Promise((done, fail) => {
    const child = spawn(command, { shell: true, env: environment.env, stdio: ['inherit', STDERR, STDERR], signal });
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

async function orNotRun<T>(reason: string, step: () => Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (error) {
    if (!(error instanceof Trouble)) throw error;
    throw new Trouble(`the command was not run, because ${reason}: ${error.message}`, error.advice);
  }
}

async function saveBefore(source: Source, readOptions: ReadOptions): Promise<string> {
  const stamp = timeStamp(readOptions.environment.clock.now());
  const path = resolve(
    writableDirectory(),
    `podres-before-${stamp}-${process.pid}${source.extent === 'fleet' ? '' : '.json'}`,
  );
  const capture = await openCapture(source, { name: path, existing: 'refuse' }, readOptions);
  try {
    const { results, failures } = await eachNode(source, readOptions, capture.take);
    const unsettled = results.find((result) => result.unsettled)?.unsettled;
    if (unsettled) throw unsettled;
    refuseFailures(failures);
    capture.finish([], () => {});
    return path;
  } catch (error) {
    rmSync(path, { recursive: true, force: true });
    throw error;
  }
}

/** A loss can still turn into a double allocation, and `reboot` returns before the kubelet goes. */
function isWorthKeeping({ results, failures }: Outcome<Difference>): boolean {
  const isHarmed = results.some(({ findings }) => findings.some(({ severity }) => severity !== 'note'));
  return isHarmed || failures.length > 0 || results.some(({ kubeletRestarted }) => !kubeletRestarted);
}

/** `keptPath` is to be told the outcome, and gives where BEFORE can be found afterwards, or null. */
type Compare<T> = (sides: Sides, keptPath: (outcome: Outcome<Difference>) => string | null) => Promise<T>;

/** A pipe, or the shell's `<(...)`, was filled before the command. A file may be written by the command itself. */
export function isPiped(name: string): boolean {
  return /^(-|\/dev\/stdin|\/(dev|proc\/self)\/fd\/\d+)(@\w+)?$/.test(name);
}

async function withoutPipedPods(snapshot: Snapshot): Promise<Snapshot> {
  const message = 'The pod list that was piped in is from before the command, so AFTER has none.';
  return snapshot.podList ? snapshot : withGaps(snapshot, [unreadEvidence('pods', message)]);
}

interface Plan extends Intent {
  beforeText: string | undefined;
}

/** "Before" is on disk before the command starts, so it survives even a reboot. It goes only if nobody will need it. */
export async function aroundCommand<T>(plan: Plan, readOptions: ReadOptions, compare: Compare<T>): Promise<T> {
  const { command, beforeText } = plan;
  const { request, environment } = readOptions;
  const live = await openBareSource(LIVE, readOptions);
  const pipes = request.evidenceFiles.filter(isPiped);
  const piped = await loadEvidence(pipes, live.extent, environment);
  const afterwards = { ...readOptions, request: { ...request, evidenceFiles: without(request.evidenceFiles, pipes) } };

  const run = async (saved: Source, keptPath: Parameters<Compare<T>>[1]): Promise<T> => {
    const { before, hasPodList } = await orNotRun('"before" cannot be used', () =>
      prepare({ before: saved, after: live }, plan, readOptions),
    );
    await runInShell(command, readOptions);
    const after = await withGivenEvidence(live, afterwards);
    const lostItsPods = pipes.length > 0 && hasPodList;
    return compare({ before, after: lostItsPods ? withAdded(after, withoutPipedPods) : after }, keptPath);
  };
  if (beforeText !== undefined && beforeText !== LIVE)
    return run(withAdded(await openBefore(beforeText, readOptions), piped), () => beforeText);

  const path = await orNotRun('"before" could not be captured', () => saveBefore(withAdded(live, piped), readOptions));
  const kept = `The "before" snapshot is kept in ${shellWord(path)}`;
  let isKept = true;
  try {
    const result = await run(await openBefore(path, readOptions), (outcome) => {
      isKept = isWorthKeeping(outcome);
      return isKept ? path : null;
    });
    if (isKept) environment.tell(kept);
    else rmSync(path, { recursive: true, force: true });
    return result;
  } catch (error) {
    const advice = error instanceof Trouble && error.advice ? `${error.advice}\n` : '';
    throw new Trouble(causeOf(error), `${advice}${kept}\nGive that path to \`podres diff\` to compare later.`);
  }
}
