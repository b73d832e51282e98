// `podres devices`: shows each device, its state and who holds it.

import { Argument } from 'commander';
import {
  inStates,
  inventoryOf,
  mergeInventories,
  picksHolders,
  selectInventory,
  withNothingFree,
} from '../../analysis/inventory/inventory.ts';
import type { Coverage } from '../../analysis/report/analysis.ts';
import { reportedCoverageOf } from '../../analysis/report/report.ts';
import { openSource } from '../../collect/open.ts';
import { EVERYTHING } from '../../collect/request.ts';
import type { NodeSource } from '../../collect/source.ts';
import { common, unique } from '../../model/collections.ts';
import { DEVICE_STATES, FORMAT_VERSION } from '../../model/enums.ts';
import { isActive } from '../../model/filter.ts';
import { holderPodLabel } from '../../model/finding.ts';
import type { DeviceList, Inventory } from '../../model/schema/device-list.ts';
import type { Extent } from '../../model/snapshot.ts';
import { type ExitStatus, FINDINGS, FINE, Trouble } from '../../model/trouble.ts';
import { coverageLines, nodeStateSentences } from '../../render/coverage.ts';
import { deviceMap, inventoryTable, totalsTable } from '../../render/devices.ts';
import { deviceMetrics } from '../../render/metrics.ts';
import { asLines, type Style, wrap } from '../../render/terminal.ts';
import { isRegularFile } from '../../store/files.ts';
import { notReadyGaps } from '../../view/node-facts.ts';
import { viewOf } from '../../view/node-view.ts';
import type { RememberNames } from '../../workflows/filter-typos.ts';
import { readNode, requirePods } from '../../workflows/read-node.ts';
import { type CommandSpec, type Invocation, SOURCE_HELP } from '../command.ts';
import { type FlagsOf, repeatableChoice, switchFlag, textFlag } from '../flag-kinds.ts';
import { CLUSTER_FLAGS, FILTER_FLAGS, kubeletFlags, outputFlags, requireFlag, runtimeFlag } from '../flags.ts';
import { type Finished, runJob } from '../job.ts';
import { isText, METRIC_FORMATS, print, reportTrouble, withRunMetrics } from '../output.ts';
import { listingCoverage } from '../pod-output.ts';
import { filterOf, readOptionsOf } from '../request.ts';

type Result = Coverage & { inventory: Inventory };

const FLAGS = [
  textFlag('--from <source>', SOURCE_HELP),
  switchFlag('--map', 'draw what is held and free on each NUMA node'),
  switchFlag('--summary', 'one line for each node and resource, and the totals'),
  repeatableChoice('--state <state>', 'only the devices in this state', DEVICE_STATES),
  requireFlag(),
  ...outputFlags(METRIC_FORMATS),
  ...FILTER_FLAGS,
  ...kubeletFlags(EVERYTHING, [runtimeFlag()]),
  ...CLUSTER_FLAGS,
];

type Flags = FlagsOf<typeof FLAGS>;

function draw(inventory: Inventory, { args: [id], flags }: Invocation<Flags>, extent: Extent, style: Style): string {
  if (flags.map) return deviceMap(inventory, extent, style);
  if (flags.summary) return totalsTable(style.wide ? inventory : { ...inventory, cpus: [] }, extent, style);
  // Without headers the two tables would look like one.
  const totals = style.headers ? totalsTable(inventory, extent, style) : '';
  return [inventoryTable(inventory.devices, extent, style, style.wide || id !== undefined), totals]
    .filter(Boolean)
    .join('\n');
}

function nothingShown(flags: Flags, hasGaps: boolean): string {
  if (isActive(filterOf(flags))) return 'No device matches the filters.';
  if (flags.state) return `No device is known to be ${unique(flags.state).join(' or ')}.`;
  return hasGaps ? 'No device is known.' : 'No devices.';
}

function refuseClashes(id: string | undefined, flags: Flags): void {
  const picksDevices = id !== undefined || picksHolders(filterOf(flags));
  if (flags.map && (picksDevices || flags.state || flags.summary || !isText(flags))) {
    const advice = 'Leave out the ID, -o, --summary and every filter but --resource.';
    throw new Trouble('--map draws whole NUMA nodes, as text', advice);
  }
  if (picksDevices && (flags.summary || flags.output === 'prometheus')) {
    const message = `${flags.summary ? '--summary' : '-o prometheus'} counts all the devices of a resource`;
    throw new Trouble(message, 'Leave out the ID, and every filter but --resource and --state.');
  }
}

function answer(
  invocation: Invocation<Flags>,
  { results, failures, source, remedyContext }: Finished<Result>,
): ExitStatus {
  const { args, flags, context } = invocation;
  const [id] = args;
  const all = mergeInventories(results.map((result) => result.inventory));
  const inventory = flags.state ? inStates(all, flags.state) : all;
  const coverage = reportedCoverageOf(results, source.gaps ?? [], remedyContext);
  const list: DeviceList = { kind: 'DeviceList', formatVersion: FORMAT_VERSION, ...inventory, ...coverage, failures };
  print(context, flags, {
    document: () => list,
    records: () => (flags.summary ? list.totals : list.devices),
    names: () => list.devices.flatMap(({ holders }) => holders.map(holderPodLabel)),
    text: (style: Style) => draw(inventory, invocation, source.extent, style),
    metrics: () => deviceMetrics(all.totals, failures, common(DEVICE_STATES, flags.state ?? DEVICE_STATES)),
  });
  const isMiss = id !== undefined && all.devices.length === 0;
  if (isMiss) {
    const advice = '`podres devices` shows all. To read a file, use --from FILE.';
    reportTrouble(context, new Trouble(`no known device matches ${id}`, advice));
  } else if (isText(flags) && list.devices.length + list.totals.length === 0) {
    context.notify(nothingShown(flags, coverage.gaps.length > 0));
  }
  // JSON includes its gaps. Beside a table, missing evidence is mentioned only if a device may be shown as free.
  const speaksOfFree = isText(flags) && (id === undefined || list.devices.some(({ state }) => state === 'free'));
  const shown = { ...coverage, gaps: coverage.gaps.filter(({ skipped }) => speaksOfFree || skipped.length === 0) };
  const style = { width: context.stderr.columns(), wide: flags.output === 'wide' };
  const states = isText(flags) ? nodeStateSentences(results).map((sentence) => wrap(sentence, style.width)) : [];
  context.stderr.write(
    asLines([...states, ...(shown.gaps.length > 0 ? coverageLines(shown, results.length, style) : [])]),
  );
  return isMiss ? FINDINGS : FINE;
}

async function devices(invocation: Invocation<Flags>): Promise<ExitStatus> {
  const { args, flags } = invocation;
  const [id] = args;
  // `list` takes a file here. Only a regular file counts, because /dev/nvidia3 names a device.
  if (id !== undefined && flags.from === undefined && isRegularFile(id))
    throw new Trouble(`${id} is a file, not a device`, 'Use --from FILE. For a device of this name, add --from live.');
  refuseClashes(id, flags);
  const readOptions = readOptionsOf(invocation, EVERYTHING);
  const source = await openSource(flags.from, readOptions);
  return runJob<Result>(invocation, {
    source,
    readOptions,
    reportsAbsence: true,
    async onNode(node: NodeSource, rememberNames: RememberNames): Promise<Result> {
      const snapshot = rememberNames(requirePods(await readNode(node, source, readOptions)));
      const view = viewOf(snapshot);
      const { gaps, ...inventory } = inventoryOf(view);
      const notReady = notReadyGaps(view);
      const actual = notReady.length > 0 ? withNothingFree(inventory) : inventory;
      const coverage = listingCoverage(snapshot, source, [...notReady, ...gaps], view);
      return { ...coverage, inventory: selectInventory(actual, view, id, filterOf(flags)) };
    },
    conclude: (finished: Finished<Result>) => answer(invocation, finished),
  });
}

export const command: CommandSpec<typeof FLAGS> = {
  description:
    'Show every device as held, free, unavailable, unrecorded or unknown, who holds it, and totals for each resource.',
  examples: [
    'podres devices',
    'podres devices GPU-56539fa6',
    'podres devices /dev/nvidia3',
    'podres devices 3b:02.1 --all-nodes',
    'podres devices --all-nodes --summary',
    'podres devices --all-nodes --state unavailable',
    'podres devices --map --from before',
  ],
  arguments: () => [
    new Argument('[id]', 'an ID, the start of a UUID, a PCI address, a device node or a network interface'),
  ],
  flags: FLAGS,
  run: withRunMetrics('devices', devices),
};
