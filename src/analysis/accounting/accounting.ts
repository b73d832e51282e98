// The safety net under the checks. Every device and container must be in a known healthy state. One that is not, and
// that no finding explains, is `unaccounted`. One that cannot be judged is a gap.
import type { Code } from '../../model/catalogue.ts';
import { flatMapped, groupsOf, keyOf, NO_ITEMS, sortedText } from '../../model/collections.ts';
import type { EvidenceName } from '../../model/enums.ts';
import { harmedBy, isAlarm, isOfPod, podOfHolder } from '../../model/finding.ts';
import { cannotTell, missingEvidence } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import type { Accounted, Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { isStarting } from '../../model/snapshot.ts';
import { isCounter, isGpuUuid, isUniqueName } from '../../model/vendors.ts';
import { holderOfRow } from '../../view/containers.ts';
import { isOutOfService, isRecent } from '../../view/node-facts.ts';
import type { NodeView } from '../../view/node-view.ts';
import type { ContainerRow, DeviceRow } from '../../view/rows.ts';
import type { Results } from '../checks/check.ts';
import { type FindingData, newFinding } from '../words.ts';
import { accountableContainers, containerHealth } from './containers.ts';
import { accountableDevices, deviceJudge } from './devices.ts';
import { broken, type Doubt, type Health, outOfStep, unknown } from './health.ts';

interface Judged {
  health: Health;
  /** Whether a warning or fault is about it. */
  isNamed: boolean;
  /** A resource name stands for a device that the Node counts and nothing names. */
  row: ContainerRow | DeviceRow | string;
}

/** These codes are about a future event or about `--expect`, and so explain no unhealthy row. */
const NOT_OF_HEALTH: Code[] = ['restart-risk', 'unexpected-pod', 'missing-pod'];

/** What a finding about the row names. */
function subjectOf(row: Judged['row']): FindingData {
  if (typeof row === 'string') return { resource: row };
  if ('pod' in row) return holderOfRow(row);
  const { resource = null, id = row.names.find(isGpuUuid) ?? row.names[0] ?? '' } =
    row.ids.find((each) => each.isNamed) ?? row.ids[0] ?? {};
  return { resource, ids: [id] };
}

/** A plugin can offer thousands of replicas, so a gap names only their resource. */
function labelOf({ row }: Judged): string {
  if (typeof row === 'object' && 'pod' in row) return podLabel(row.pod);
  const { resource, ids = [] } = subjectOf(row);
  return resource || ids.join();
}

function judgedRows(view: NodeView, findings: Finding[]): { containers: Judged[]; devices: Judged[] } {
  const alarms = findings.filter((each) => isAlarm(each) && !NOT_OF_HEALTH.includes(each.code));
  const namedPods = new Set(alarms.flatMap(harmedBy).map((holder) => view.podOf(podOfHolder(holder))));
  const idKey = (resource: string | null, id: string): string => keyOf(isUniqueName(id) ? null : resource, id);
  const namedIds = new Set(alarms.flatMap(({ resource, ids }) => ids.map((id) => idKey(resource, id))));
  const namedResources = new Set(alarms.flatMap((each) => (isOfPod(each) ? [] : each.resource)));

  const results = new Map(accountableContainers(view).map((row) => [row, containerHealth(row, view)]));
  const containers = [...results].map(([row, health]): Judged => ({ health, isNamed: namedPods.has(row.pod), row }));

  const healthOf = deviceJudge(view, results);
  const isNamed = ({ ids, names }: DeviceRow, health: Health): boolean =>
    names.some((name) => namedIds.has(keyOf(null, name))) ||
    ids.some(({ resource, id, recorded, claimed, given }) => {
      if (namedIds.has(idKey(resource, id))) return true;
      const isOfNamedPod = [...recorded, ...claimed, ...given].some(({ container }) => namedPods.has(container.pod));
      return health.is === 'broken' && (isOfNamedPod || namedResources.has(resource));
    });
  const devices = accountableDevices(view).map((row): Judged => {
    const health = healthOf(row);
    return { health, isNamed: alarms.length > 0 && isNamed(row, health), row };
  });
  return { containers, devices };
}

function unaccounted({ health, isNamed, row }: Judged): Finding[] {
  if (health.is !== 'broken' || isNamed) return NO_ITEMS;
  return [newFinding(health.key, { ...subjectOf(row), ...health.data })];
}

type Unjudged = Judged & { health: { why: EvidenceName | Doubt } };

const UNEXPLAINED: Doubt = { reason: 'witnesses-differ', text: 'Some of the sources lack %s' };

/** One gap for each reason that no other gap gives. */
function gapsOf(rows: Judged[], known: Gap[]): Gap[] {
  const unknowns = rows.filter(({ health, isNamed }) => health.is === 'unknown' && !isNamed);
  const explained = unknowns.filter((row): row is Unjudged => row.health.is === 'unknown' && row.health.why !== null);
  const doubts =
    known.length + explained.length > 0 || rows.some(({ isNamed }) => isNamed)
      ? explained
      : unknowns.map((row): Unjudged => ({ ...row, health: { is: 'unknown', why: UNEXPLAINED } }));
  return groupsOf(doubts, ({ health: { why } }) => (typeof why === 'string' ? why : why.text)).flatMap((group) => {
    const { why } = group[0].health;
    if (typeof why === 'string')
      return known.some(({ evidence }) => evidence === why) ? [] : missingEvidence(why, ['unaccounted']);
    const names = someOf(sortedText(group.map(labelOf)), 3);
    const message = `${why.text.replace('%s', () => names)}.`;
    return known.some(({ reason }) => reason === why.reason)
      ? []
      : cannotTell(why.reason, message, { skipped: ['unaccounted'] });
  });
}

/** A plugin can count its units of memory in millions. */
const MOST_COUNTED = 1000;

/** The Node counts devices, and has no names for them. */
function countedByNode(view: NodeView): Judged[] {
  return view.resources().flatMap(({ resource, counted, offered, unavailable, ids, wantedBy }) => {
    const rows = (count: number, health: Health, isNamed: boolean): Judged[] =>
      Array(Math.min(count, MOST_COUNTED)).fill({ health, isNamed, row: resource });
    if (isCounter(resource)) return [];
    const unlike = (isUnlike: boolean, how: string): Judged[] => rows(Number(isUnlike), outOfStep(how), false);
    if (!counted)
      return unlike(view.sources.node === true && offered > 0, 'the kubelet offers it, and the Node lacks it');
    const missed = wantedBy && !isOutOfService(view) ? unavailable - ids.length : 0;
    const unnamed = rows(missed, broken('unaccounted/not-offered', {}), true);
    if (!view.knowsOffer)
      return [...unnamed, ...rows(counted.allocatable, unknown(view.sources.list ? 'allocatable' : 'list'), false)];
    const lags = view.pluginResources().has(resource) && counted.allocatable !== offered && unavailable === 0;
    return [...unnamed, ...unlike(lags, `the kubelet offers ${offered}, and the Node has ${counted.allocatable}`)];
  });
}

function countOf(rows: Judged[]): Accounted['devices'] {
  const count = (is: Health['is']): number =>
    rows.reduce((total, { health, isNamed }) => total + Number(health.is === is && !isNamed), 0);
  return { total: rows.length, healthy: count('healthy'), unknown: count('unknown') };
}

/** `podres devices` shows a GPU's replicas and partitions in its place, and a device node under its device's ID. */
function isListedDevice({ row, health, isNamed }: Judged): boolean {
  return (
    typeof row === 'string' || !('ids' in row) || row.ids.some((id) => id.isNamed) || health.is !== 'healthy' || isNamed
  );
}

/** On a live node, a disagreement is a finding once nothing has happened to its pod for two minutes. */
function withoutOldExcuse(judged: Judged, view: NodeView): Judged {
  const { health, row } = judged;
  if (health.is !== 'unknown' || !health.disagreement) return judged;
  const { status, sandbox, problem, containers = [] } = typeof row === 'object' && 'pod' in row ? row.pod : {};
  const runs = containers.flatMap(({ attempts, status }) => [...attempts, ...(status ? [status] : [])]);
  const times = [
    ...[status?.createdAt, status?.admittedAt, status?.deletionDeadline, sandbox?.createdAt, problem?.since],
    ...runs.flatMap(({ startedAt, finishedAt }) => [startedAt, finishedAt]),
  ];
  // A kubelet that reports at all updates the Node's counts within seconds.
  const isDated = typeof row === 'string' ? view.nodeObject?.reportedAt : times.some(Boolean);
  if (!isDated || times.some((time) => isRecent(view, time))) return judged;
  return { ...judged, health: broken('unaccounted/lasting', { value: health.disagreement }) };
}

export function account(
  view: NodeView,
  { findings, gaps }: Results,
  isLive: boolean,
): Results & { accounted: Accounted } {
  const judged = judgedRows(view, findings);
  const [containers = [], devices = []] = [judged.containers, judged.devices.concat(countedByNode(view))].map((rows) =>
    isLive && !isStarting(view, 'devices') ? rows.map((row) => withoutOldExcuse(row, view)) : rows,
  );
  const rows = containers.concat(devices);
  // A node is never called healthy without the kubelet's answer.
  const lacksList = !view.sources.list && !gaps.some(({ evidence }) => evidence === 'list');
  const ofList = lacksList ? [missingEvidence('list', ['unaccounted'])] : [];
  return {
    findings: flatMapped(rows, unaccounted),
    gaps: [...ofList, ...gapsOf(rows, [...gaps, ...ofList])],
    accounted: { devices: countOf(devices.filter(isListedDevice)), containers: countOf(containers) },
  };
}
