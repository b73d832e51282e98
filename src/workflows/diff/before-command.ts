// What `diff --run` makes sure of, and says, while the command can still be left alone.
import { type CheckOptions, DEFAULT_CHECK_OPTIONS } from '../../analysis/checks/check.ts';
import { checkNode } from '../../analysis/checks/run.ts';
import { type Selection, selectFindings } from '../../analysis/report/index.ts';
import type { ReadOptions } from '../../collect/request.ts';
import type { Source } from '../../collect/source.ts';
import { unique } from '../../model/collections.ts';
import { counted, someOf } from '../../model/phrases.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeFailure } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { eachNode } from '../each-node.ts';
import { readBefore, type Sides } from './compare.ts';
import { pairNodes } from './pair-nodes.ts';

const MOST_RISKS_SHOWN = 10;

/** A whole word, so that a script called no-reboot.sh does not count. */
const REBOOTS = /(?:^|[\s;&|('"/])(?:reboot|kexec|(?:tel)?init 6|shutdown\s[^;&|]*-(?:r|-reboot))(?=$|[\s;&|)'"])/;

export interface Intent {
  command: string;
  selection: Selection;
}

const RELOADS = /\bdaemon-re(?:load|exec)\b/;
const ONLY_RELOADS = /^[^;&|\n]*\bdaemon-re(?:load|exec)['"\s]*$/;

/** A command that podres does not know is taken for a restart of the kubelet. */
export function eventsOf(command: string): NonNullable<CheckOptions['event']>[] {
  if (REBOOTS.test(command)) return ['reboot'];
  if (ONLY_RELOADS.test(command)) return ['reload'];
  return RELOADS.test(command) ? ['reload', 'restart'] : ['restart'];
}

export function refuseFailures([first, ...others]: NodeFailure[]): void {
  if (!first) return;
  const names = others.map(({ node }) => node);
  throw new Trouble(
    `node ${first.node}${names.length > 0 ? ` (and ${someOf(names, 4)})` : ''}: ${first.error}`,
    'Every chosen node needs a "before". Capture it, or choose the other nodes with --node or --node-selector.',
  );
}

function riskLines(risks: Finding[], event: string, { extent }: Source): string[] {
  if (risks.length === 0) return [];
  const shown = risks.slice(0, MOST_RISKS_SHOWN);
  const rest = risks.length - shown.length;
  return [
    ...shown.map(({ node, message }) => `WARNING restart-risk ${extent === 'fleet' ? `${node}: ` : ''}${message}`),
    ...(rest > 0 ? [`And ${counted(rest, 'more risk')}: \`podres check --before ${event}\` shows all.`] : []),
    ...unique(shown.map(({ hint }) => `Hint: ${hint}`)),
  ];
}

/** Reads the BEFORE of every chosen node, and tells its risks. Gives BEFORE as it pairs with those nodes. */
export async function prepare(
  sides: Sides,
  { command, selection }: Intent,
  readOptions: ReadOptions,
): Promise<{ before: Source; hasPodList: boolean }> {
  const pairs = await pairNodes(sides.before, sides.after);
  const events = eventsOf(command);
  // It is their saved sides that are read, and so one at a time.
  const { results, failures } = await eachNode({ ...sides.after, sourceKind: 'file' }, readOptions, async (node) => {
    const before = await readBefore(node, pairs, readOptions);
    if (!before) throw new Trouble('BEFORE does not have this node');
    const risks = events.map((event) =>
      checkNode(before, { ...DEFAULT_CHECK_OPTIONS, event }).findings.filter(({ code }) => code === 'restart-risk'),
    );
    return { risks, hasPodList: before.podList !== null };
  });
  refuseFailures(failures);
  for (const [index, event] of events.entries()) {
    const { shown } = selectFindings(
      results.flatMap(({ risks }) => risks[index] ?? []),
      selection,
    );
    for (const line of riskLines(shown, event, sides.after)) readOptions.environment.tell(line);
  }
  return { before: pairs.before, hasPodList: results.some(({ hasPodList }) => hasPodList) };
}
