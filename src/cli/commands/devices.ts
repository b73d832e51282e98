import { Argument, Option } from 'commander';
import { inventoryOf } from '../../analysis/inventory/index.ts';
import { deviceIdMatcher } from '../../model/device-id.ts';
import { isActive, selectorOf } from '../../model/filter.ts';
import { holderPodLabel } from '../../model/finding.ts';
import { CPU } from '../../model/holding.ts';
import type { DeviceList, Inventory, InventoryDevice } from '../../model/inventory.ts';
import { type Filter, FORMAT_VERSION } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import type { Style } from '../../render/terminal.ts';
import { eachNode, readPods } from '../../sources/each-node.ts';
import { openSource } from '../../sources/open.ts';
import { everything } from '../../sources/source.ts';
import { type CommandSpec, type Invocation, SOURCE_HELP } from '../command.ts';
import { FINDINGS, FINE, note, type Status, TROUBLE } from '../context.ts';
import { filterAudit } from '../filter-audit.ts';
import { clusterFlags, filterFlags, filterOf, kubeletFlags, outputFlags, type ViewFlags } from '../flags.ts';
import { notesOn, printNotes } from '../notes.ts';
import { isText, print, reportFailures, reportTrouble } from '../output.ts';

type Flags = ViewFlags & { from?: string; map?: boolean };

const FREE_UNKNOWN = 'What is free is unknown (?) where the source does not say what is allocatable.';

function picksHolders({ namespace, pod, container, holding }: Filter): boolean {
  return holding || [namespace, pod, container].some((value) => value !== null);
}

/** A DRA device's ID is `pool/device`, and is also found by the device's name. */
function idTest(id: string | undefined): (device: InventoryDevice) => boolean {
  if (id === undefined) return () => true;
  const matches = deviceIdMatcher(id);
  return (device: InventoryDevice): boolean =>
    matches(device.id) || device.id.toLowerCase().endsWith(`/${id.toLowerCase()}`);
}

/** Totals are the whole node's, so they are left out where only some devices are asked for by ID. */
function select(inventories: Inventory[], id: string | undefined, filter: Filter): Inventory {
  const selects = selectorOf(filter);
  const hasId = idTest(id);
  const wholes = id === undefined ? inventories : [];
  return {
    devices: inventories
      .flatMap(({ devices }) => devices)
      .filter((device) => selects.resource(device.resource) && hasId(device))
      .filter(({ holders }) => !picksHolders(filter) || holders.some(selects.holder)),
    totals: wholes.flatMap(({ totals }) => totals).filter(({ resource }) => selects.resource(resource)),
    cpus: selects.resource(CPU) ? wholes.flatMap(({ cpus }) => cpus) : [],
    memory: wholes.flatMap(({ memory }) => memory).filter(({ type }) => selects.resource(type)),
  };
}

async function draw(inventory: Inventory, asMap: boolean, isFleet: boolean, style: Style): Promise<string> {
  if (asMap) return (await import('../../render/device-map.ts')).deviceMap(inventory, isFleet, style);
  const { deviceTable, totalsTable } = await import('../../render/device-table.ts');
  // Without headers the two tables could not be told apart.
  const totals = style.headers ? totalsTable(inventory, isFleet, style) : '';
  return [deviceTable(inventory.devices, isFleet, style), totals].filter(Boolean).join('\n');
}

async function devices({ args: [id], flags, context }: Invocation<Flags>): Promise<Status> {
  const filter = filterOf(flags);
  if (flags.map && (id !== undefined || picksHolders(filter) || !isText(flags))) {
    throw new Trouble('--map draws whole NUMA nodes, as text', 'Leave out the ID, -o and every filter but --resource.');
  }
  const source = await openSource(flags.from, flags, everything(), context);
  const audit = filterAudit(filter);
  const { results, failures } = await eachNode(source, context, async (node) => {
    const snapshot = audit.see(await readPods(node));
    return { inventory: inventoryOf(snapshot), notes: notesOn(snapshot, source) };
  });
  const inventory = select(
    results.map((result) => result.inventory),
    id,
    filter,
  );
  const list: DeviceList = { kind: 'DeviceList', formatVersion: FORMAT_VERSION, ...inventory, failures };

  await print(context, flags, {
    document: () => list,
    records: () => list.devices,
    names: () => list.devices.flatMap(({ holders }) => holders.map(holderPodLabel)),
    text: (style: Style) => draw(inventory, flags.map ?? false, source.isFleet, style),
  });
  const isMiss = id !== undefined && list.devices.length === 0;
  if (isMiss)
    reportTrouble(
      context,
      new Trouble(`no known device matches ${id}`, '`podres devices` shows all; a file goes after --from.'),
    );
  else if (isText(flags) && list.devices.length + list.totals.length === 0)
    note(context, isActive(filter) ? 'No device matches the filters.' : 'No devices.');
  audit.tell(context);
  if (isText(flags) && !flags.map && list.totals.some(({ free, kind }) => free === null && kind !== 'claims'))
    note(context, FREE_UNKNOWN);
  printNotes(
    context,
    results.map(({ notes }) => notes),
  );
  reportFailures(context, failures);
  if (failures.length > 0) return TROUBLE;
  return isMiss ? FINDINGS : FINE;
}

export const devicesCommand: CommandSpec<Flags> = {
  name: 'devices',
  summary: 'show every device as held, free or unavailable, and by whom',
  description: 'Show every device as held, free or unavailable, who holds it, and totals for each resource.',
  examples: [
    'podres devices',
    'podres devices GPU-56539fa6',
    'podres devices 3b:02.1 --all-nodes',
    'podres devices --map --from before',
  ],
  arguments: () => [new Argument('[id]', "an ID, the device behind replicas, a UUID's start or a PCI address")],
  options: () => [
    new Option('--from <source>', SOURCE_HELP),
    new Option('--map', 'draw what is held and free on each NUMA node'),
    ...outputFlags(),
    ...filterFlags(),
    ...kubeletFlags('both'),
    ...clusterFlags(),
  ],
  run: devices,
};
