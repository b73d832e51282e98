// `diff --run`: save BEFORE, show what is at risk, run the user's command, and compare.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { type CheckOptions, DEFAULT_CHECK_OPTIONS } from '../../analysis/checks/check.ts';
import { checkNode } from '../../analysis/checks/run.ts';
import { differenceOf } from '../../analysis/diff/diff.ts';
import type { Coverage } from '../../analysis/report/analysis.ts';
import { type Selection, selectFindings } from '../../analysis/report/report.ts';
import { REQUIREMENTS, type Requirement, unmetRequirements } from '../../analysis/report/requirements.ts';
import { evidenceOfFiles, readGivenFiles } from '../../collect/file/given-evidence.ts';
import { isPiped } from '../../collect/file/name.ts';
import { LIVE, openBareSource, withAdded, withGivenEvidence } from '../../collect/open.ts';
import type { ReadOptions } from '../../collect/request.ts';
import type { NodeSource, Source } from '../../collect/source.ts';
import { common, unique, without } from '../../model/collections.ts';
import { isAlarm } from '../../model/finding.ts';
import { unreadEvidence, withGaps } from '../../model/gap.ts';
import { counted, shellWord, someOf } from '../../model/phrases.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap, NodeFailure } from '../../model/schema/snapshot.ts';
import { causeOf, type ExitStatus, FINE, Trouble } from '../../model/trouble.ts';
import { handlePendingSignals, orElse } from '../../store/files.ts';
import { compare } from '../../view/comparison.ts';
import { viewOf } from '../../view/node-view.ts';
import { eachNode, type Outcome } from '../each-node.ts';
import { snapshotCoverage } from '../listing.ts';
import { readNode, withLog } from '../read-node.ts';
import { openCapture, timeStamp } from '../snapshot.ts';
import { type Compared, type NodePairs, openBefore, pairNodes, readBefore, type Sides } from './compare.ts';

const STDERR = 2;
const MOST_RISKS_SHOWN = 10;

/** A whole word, so that a script called no-reboot.sh does not count. */
const REBOOTS = /(?:^|[\s;&|('"/])(?:reboot|kexec|(?:tel)?init 6|shutdown\s[^;&|]*-(?:r|-reboot))(?=$|[\s;&|)'"])/;
const RELOADS = /\bdaemon-re(?:load|exec)\b/;
const ONLY_RELOADS = /^[^;&|\n]*\bdaemon-re(?:load|exec)['"\s]*$/;

interface Plan {
  command: string;
  beforeText: string | undefined;
  selection: Selection;
  requirements: Requirement[];
}

/** Gives the path of BEFORE, or null if the file will be removed. */
type KeptPath = (outcome: Outcome<Compared>) => string | null;

/** An unknown command is assumed to restart the kubelet. */
export function eventsOf(command: string): NonNullable<CheckOptions['event']>[] {
  if (REBOOTS.test(command)) return ['reboot'];
  if (ONLY_RELOADS.test(command)) return ['reload'];
  return RELOADS.test(command) ? ['reload', 'restart'] : ['restart'];
}

/** The command's output goes to stderr, so that stdout has the report alone. */
async function runInShell(command: string, { environment, signal }: ReadOptions): Promise<void> {
  await handlePendingSignals();
  if (signal?.aborted) throw new Trouble('interrupted before the command ran');
  environment.notify(`Running: ${command}`);
  const child = spawn(command, { shell: true, env: environment.env, stdio: ['inherit', STDERR, STDERR], signal });
  const [status, killer] = await once(child, 'exit').catch((error: unknown) => {
    child.unref();
    if (signal?.aborted) throw new Trouble('interrupted while the command ran');
    throw new Trouble(`the command cannot be run: ${causeOf(error)}`);
  });
  if (killer) throw new Trouble(`the command was ended by ${killer}`);
  if (status !== 0) throw new Trouble(`the command failed with status ${status}`);
}

function notRun(reason: string): (error: unknown) => never {
  return (error: unknown): never => {
    if (!(error instanceof Trouble)) throw error;
    throw new Trouble(`the command was not run, because ${reason}${error.message}`, error.advice);
  };
}

function refuseFailures([first, ...others]: NodeFailure[]): void {
  if (!first) return;
  const names = others.map(({ node }) => node);
  throw new Trouble(
    `node ${first.node}${names.length > 0 ? ` (and ${someOf(names, 4)})` : ''}: ${first.error}`,
    'Every chosen node needs a "before" snapshot. Take one, or choose the other nodes with --node or --node-selector.',
  );
}

function isMissingEvidence({ code }: Gap): boolean {
  return code === 'evidence-missing';
}

/** Checks `--require` before the command runs, by reading the node as AFTER will be read. A failed read is ignored. */
async function refuseUnmet({ requirements }: Plan, live: Source, readOptions: ReadOptions): Promise<void> {
  const required = common(REQUIREMENTS, requirements);
  if (required.length === 0) return;
  const coverageNow = async (node: NodeSource): Promise<Coverage> => {
    const snapshot = await withLog(await readNode(node, live, readOptions), node, readOptions);
    const gaps = differenceOf(compare(snapshot, snapshot)).gaps.filter(isMissingEvidence);
    const coverage = snapshotCoverage(snapshot, gaps);
    // The command may bring a file up to date.
    return readOptions.request.evidenceFiles.length > 0 ? { ...coverage, omissions: [] } : coverage;
  };
  const { results } = await withGivenEvidence(live, readOptions)
    .then((source) => eachNode(source, readOptions, coverageNow))
    .catch((error: unknown) => (error instanceof Trouble ? { results: [] } : Promise.reject(error)));
  const [unmet] = unmetRequirements(required, results, [], String);
  const [failed] = results.flatMap(({ failedReads = [] }) => failedReads);
  if (unmet)
    throw new Trouble(unmet.message, failed?.message ?? '`podres check -o wide` says how to add what is missing.');
}

async function saveBefore(source: Source, readOptions: ReadOptions): Promise<string> {
  const directory = orElse(tmpdir(), () => accessSync('.', constants.W_OK) ?? '.');
  const name = `podres-before-${timeStamp(readOptions.environment.clock.now())}-${process.pid}`;
  const path = resolve(directory, source.extent === 'fleet' ? name : `${name}.json`);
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

function riskLines(risks: Finding[], event: string, { extent }: Source): string[] {
  const shown = risks.slice(0, MOST_RISKS_SHOWN);
  const rest = risks.length - shown.length;
  return [
    ...shown.map(({ node, message }) => `WARNING restart-risk ${extent === 'fleet' ? `${node}: ` : ''}${message}`),
    ...(rest > 0 ? [`And ${counted(rest, 'more risk')}: \`podres check --before ${event}\` shows all.`] : []),
    ...unique(shown.map(({ hint }) => `Hint: ${hint}`)),
  ];
}

/** Reads the BEFORE of every chosen node, and prints its risks. Returns whether BEFORE has a pod list. */
async function showRisks(pairs: NodePairs, live: Source, plan: Plan, readOptions: ReadOptions): Promise<boolean> {
  const events = eventsOf(plan.command);
  // Only saved files are read here, and those are read one at a time.
  const { results, failures } = await eachNode({ ...live, sourceKind: 'file' }, readOptions, async (node) => {
    const before = await readBefore(node, pairs, readOptions);
    if (!before) throw new Trouble('BEFORE does not have this node');
    const view = viewOf(before);
    const findings = events.map((event) => checkNode(view, { ...DEFAULT_CHECK_OPTIONS, event }).findings);
    const risks = findings.map((each) => each.filter(({ code }) => code === 'restart-risk'));
    return { risks, hasPodList: before.podList !== null };
  });
  refuseFailures(failures);
  for (const [index, event] of events.entries()) {
    const risks = results.flatMap((result) => result.risks[index] ?? []);
    for (const line of riskLines(selectFindings(risks, plan.selection).shown, event, live))
      readOptions.environment.notify(line);
  }
  return results.some(({ hasPodList }) => hasPodList);
}

/** BEFORE may be needed again: a loss can become a double allocation, and `reboot` returns before the kubelet stops. */
function isWorthKeeping({ results, failures }: Outcome<Compared>, { requirements }: Plan): boolean {
  const isHarmed = results.some(({ findings }) => findings.some(isAlarm));
  const isUnmet = unmetRequirements(requirements, results, [], String).length > 0;
  return isHarmed || isUnmet || failures.length > 0 || results.some(({ kubeletRestarted }) => !kubeletRestarted);
}

/** BEFORE is on disk before the command starts, so it survives a reboot. It is removed only if nobody will need it. */
export async function aroundCommand(
  plan: Plan,
  readOptions: ReadOptions,
  compareSides: (sides: Sides, keptPath: KeptPath) => Promise<ExitStatus>,
): Promise<ExitStatus> {
  const { request, environment } = readOptions;
  const live = await openBareSource(LIVE, readOptions);
  const pipes = request.evidenceFiles.filter(isPiped);
  const piped = evidenceOfFiles(await readGivenFiles(pipes, live.extent, environment));
  const afterwards = { ...readOptions, request: { ...request, evidenceFiles: without(request.evidenceFiles, pipes) } };
  await refuseUnmet(plan, live, afterwards).catch(notRun(''));
  /** By node: whether the last read of AFTER failed for some evidence. */
  const readFailed = new Map<string | null, boolean>();

  const run = async (saved: Source, keptPath: KeptPath): Promise<ExitStatus> => {
    const unusable = notRun('"before" cannot be used: ');
    const pairs = await pairNodes(saved, live).catch(unusable);
    const hasPodList = await showRisks(pairs, live, plan, readOptions).catch(unusable);
    await runInShell(plan.command, readOptions);
    const after = withAdded(await withGivenEvidence(live, afterwards), async (snapshot) => {
      readFailed.set(snapshot.node, snapshot.gaps.some(isMissingEvidence));
      const message = 'The pod list that was piped in is from before the command, so AFTER has none.';
      const lostItsPods = pipes.length > 0 && hasPodList && !snapshot.podList;
      return lostItsPods ? withGaps(snapshot, [unreadEvidence('pods', message)]) : snapshot;
    });
    return compareSides({ before: pairs.before, after }, keptPath);
  };
  const { beforeText = LIVE } = plan;
  if (beforeText !== LIVE) return run(withAdded(await openBefore(beforeText, readOptions), piped), () => beforeText);

  const path = await saveBefore(withAdded(live, piped), readOptions).catch(notRun('"before" could not be captured: '));
  const kept = `The "before" snapshot is kept in ${shellWord(path)}`;
  let isNeeded = true;
  try {
    const status = await run(await openBefore(path, readOptions), (outcome) => {
      isNeeded = isWorthKeeping(outcome, plan) || [...readFailed.values()].includes(true);
      return isNeeded ? path : null;
    });
    if (isNeeded || status !== FINE) environment.notify(kept);
    else rmSync(path, { recursive: true, force: true });
    return status;
  } catch (error) {
    const advice = error instanceof Trouble && error.advice ? `${error.advice}\n` : '';
    throw new Trouble(causeOf(error), `${advice}${kept}\nGive that path to \`podres diff\` to compare later.`);
  }
}
