import { Argument, Option } from 'commander';
import { inventoryOf } from '../../analysis/inventory/index.ts';
import { picksHolders, selectInventory, together } from '../../analysis/inventory/select.ts';
import type { Coverage } from '../../analysis/report/analysis.ts';
import type { NoteNames } from '../../analysis/report/filter-typos.ts';
import { reportedCoverageOf } from '../../analysis/report/index.ts';
import { openSource } from '../../collect/open.ts';
import { EVERYTHING } from '../../collect/request.ts';
import type { NodeSource, Source } from '../../collect/source.ts';
import { isActive } from '../../model/filter.ts';
import { holderPodLabel } from '../../model/finding.ts';
import type { RemedyContext } from '../../model/remedy-context.ts';
import type { DeviceList, Inventory } from '../../model/schema/device-list.ts';
import { type Extent, FORMAT_VERSION } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { coverageLines } from '../../render/coverage.ts';
import { deviceMap } from '../../render/device-map.ts';
import { deviceTable, totalsTable } from '../../render/device-table.ts';
import { asLines, type Style } from '../../render/terminal.ts';
import type { Outcome } from '../../workflows/each-node.ts';
import { readPods } from '../../workflows/read-node.ts';
import { type CommandSpec, type Invocation, SOURCE_HELP } from '../command.ts';
import { type ExitStatus, FINDINGS, FINE } from '../context.ts';
import {
  clusterFlags,
  filterFlags,
  kubeletFlags,
  outputFlags,
  requireFlag,
  runtimeFlag,
  type ViewFlags,
} from '../flags.ts';
import { runJob } from '../job.ts';
import { isText, print, reportTrouble } from '../output.ts';
import { listingCoverage } from '../pod-output.ts';
import { filterOf, readOptionsOf } from '../request.ts';

type Flags = ViewFlags & { from?: string; map?: boolean };
type Result = Coverage & { inventory: Inventory };

function draw(inventory: Inventory, { map }: Flags, extent: Extent, style: Style): string {
  if (map) return deviceMap(inventory, extent, style);
  // Without headers the two tables could not be told apart.
  const totals = style.headers ? totalsTable(inventory, extent, style) : '';
  return [deviceTable(inventory.devices, extent, style), totals].filter(Boolean).join('\n');
}

function answer(
  invocation: Invocation<Flags>,
  source: Source,
  { results, failures }: Outcome<Result>,
  remedyContext: RemedyContext,
): ExitStatus {
  const {
    args: [id],
    flags,
    context,
  } = invocation;
  const filter = filterOf(flags);
  const inventory = together(results.map((result) => result.inventory));
  const coverage = reportedCoverageOf(results, source.gaps ?? [], remedyContext);
  const list: DeviceList = { kind: 'DeviceList', formatVersion: FORMAT_VERSION, ...inventory, ...coverage, failures };
  print(context, flags, {
    document: () => list,
    records: () => list.devices,
    names: () => list.devices.flatMap(({ holders }) => holders.map(holderPodLabel)),
    text: (style: Style) => draw(inventory, flags, source.extent, style),
  });
  const isMiss = id !== undefined && list.devices.length === 0;
  if (isMiss) {
    reportTrouble(
      context,
      new Trouble(`no known device matches ${id}`, '`podres devices` shows all; a file goes after --from.'),
    );
  } else if (isText(flags) && list.devices.length + list.totals.length === 0) {
    context.tell(isActive(filter) ? 'No device matches the filters.' : 'No devices.');
  }
  // A document has its gaps in it. Beside a table, missing evidence is worth a line if something is called free.
  const speaksOfFree = isText(flags) && (id === undefined || list.devices.some(({ state }) => state === 'free'));
  const told = { ...coverage, gaps: coverage.gaps.filter(({ skipped }) => speaksOfFree || skipped.length === 0) };
  const style = { width: context.stderr.columns(), wide: flags.output === 'wide' };
  if (told.gaps.length > 0) context.stderr.write(asLines(coverageLines(told, results.length, style)));
  return isMiss ? FINDINGS : FINE;
}

async function devices(invocation: Invocation<Flags>): Promise<ExitStatus> {
  const {
    args: [id],
    flags,
  } = invocation;
  if (flags.map && (id !== undefined || picksHolders(filterOf(flags)) || !isText(flags))) {
    throw new Trouble('--map draws whole NUMA nodes, as text', 'Leave out the ID, -o and every filter but --resource.');
  }
  const readOptions = readOptionsOf(invocation, EVERYTHING);
  const source = await openSource(flags.from, readOptions);
  return runJob<Result>(invocation, {
    source,
    readOptions,
    words: () => ['devices', id],
    async onNode(node: NodeSource, noteNames: NoteNames): Promise<Result> {
      const snapshot = noteNames(await readPods(node, source, readOptions));
      const { gaps, ...inventory } = inventoryOf(snapshot);
      return {
        ...listingCoverage(snapshot, source, gaps),
        inventory: selectInventory(inventory, snapshot, id, filterOf(flags)),
      };
    },
    conclude: (outcome: Outcome<Result>, remedyContext: RemedyContext) =>
      answer(invocation, source, outcome, remedyContext),
  });
}

export const command: CommandSpec<Flags> = {
  description:
    'Show every device as held, free, unavailable, unrecorded or unknown, who holds it, and totals for each resource.',
  examples: [
    'podres devices',
    'podres devices GPU-56539fa6',
    'podres devices /dev/nvidia3',
    'podres devices 3b:02.1 --all-nodes',
    'podres devices --map --from before',
  ],
  arguments: () => [new Argument('[id]', "an ID, a UUID's start, a PCI address, a device node or a network interface")],
  options: () => [
    new Option('--from <source>', SOURCE_HELP),
    new Option('--map', 'draw what is held and free on each NUMA node'),
    requireFlag(),
    ...outputFlags(),
    ...filterFlags(),
    ...kubeletFlags(EVERYTHING, [runtimeFlag()]),
    ...clusterFlags(),
  ],
  run: devices,
};
