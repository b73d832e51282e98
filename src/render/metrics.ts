// `-o prometheus`: gauges in the text format. Labels never have pod names or IDs, which would keep adding series.
import { groupsOf, keyOf } from '../model/collections.ts';
import { type DeviceState, VERDICTS } from '../model/enums.ts';
import type { ResourceTotal } from '../model/schema/device-list.ts';
import type { Report } from '../model/schema/report.ts';
import type { NodeFailure } from '../model/schema/snapshot.ts';
import { asLines, printable } from './terminal.ts';

type Sample = [labels: Record<string, string | null>, value: number];

function sampleLine(name: string, [labels, value]: Sample): string {
  const pairs = Object.entries(labels).map(
    ([label, text]) => `${label}="${printable(text ?? '').replaceAll(/["\\]/g, '\\$&')}"`,
  );
  return `${name}{${pairs.join(',')}} ${value}`;
}

function gauge(name: string, help: string, samples: Sample[]): string {
  if (samples.length === 0) return '';
  return asLines([
    `# HELP ${name} ${help}`,
    `# TYPE ${name} gauge`,
    ...samples.map((sample) => sampleLine(name, sample)),
  ]);
}

/** `command` keeps the series apart when the files of both commands are in one directory. */
function failureMetrics(command: string, failures: NodeFailure[]): string {
  return gauge(
    'podres_node_failed',
    '1 for each node of several that could not be read.',
    failures.map(({ node }) => [{ command, node }, 1]),
  );
}

export function reportMetrics({ nodes, findings, failures }: Report): string {
  const verdicts = nodes.flatMap(({ node, verdict: own }) =>
    VERDICTS.map((verdict): Sample => [{ node, verdict }, Number(verdict === own)]),
  );
  const counts = groupsOf(findings, ({ node, code, severity }) => keyOf(node, code, severity)).map((group): Sample => {
    const [{ node, code, severity }] = group;
    return [{ node, code, severity }, group.length];
  });
  return (
    gauge('podres_verdict', '1 for the verdict that the node has, and 0 for the others.', verdicts) +
    gauge('podres_findings', 'The number of findings.', counts) +
    failureMetrics('check', failures)
  );
}

/** A count that is unknown has no series: it is not 0. */
export function deviceMetrics(totals: ResourceTotal[], failures: NodeFailure[], states: DeviceState[]): string {
  const counts = totals
    .filter(({ kind }) => kind === 'devices' || kind === 'claims')
    .flatMap(({ node, resource, ...total }) =>
      states.flatMap((state): Sample[] => (total[state] === null ? [] : [[{ node, resource, state }, total[state]]])),
    );
  return gauge('podres_devices', 'The number of devices in each state.', counts) + failureMetrics('devices', failures);
}

export function runMetrics(command: string, hasSucceeded: boolean, nowMs: number): string {
  const success = '0 if podres ended with status 2, as it does when a node or its kubelet cannot be read.';
  const seconds = Math.floor(nowMs / 1000);
  return (
    gauge('podres_success', success, [[{ command }, Number(hasSucceeded)]]) +
    gauge('podres_last_run_timestamp_seconds', 'When podres wrote these metrics.', [[{ command }, seconds]])
  );
}
