// The metrics, and the files that docs/monitoring.md ships, run as they stand.
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { page } from '../support/docs.ts';
import { runIn } from '../support/in-process.ts';
import { gpus, node, offering, pod } from '../support/nodes.ts';
import { ROOT, scratch, start } from '../support/podres.ts';
import { lacks } from '../support/tools.ts';

const HEALTHY = node([pod('train-0', gpus('G0'))], { node: 'gpu-1', ...offering('G0', 'G1') });
const BROKEN = node([pod('train-0', gpus('G0')), pod('notebook', gpus('G0'))], { node: 'gpu-2', ...offering('G0') });
const fleet = (...items) => ({
  kind: 'SnapshotList',
  formatVersion: 1,
  items,
  failures: [{ node: 'gpu-3', error: 'no agent' }],
});
const samplesIn = (text: string) => text.split('\n').filter((line) => /^\w/.test(line));

async function metrics(command: string, source: object) {
  const { stdout, status } = await runIn(
    scratch({ 'in.json': source }),
    `${command} in.json -o prometheus`,
    '',
    90_000,
  );
  return { status, text: stdout, samples: samplesIn(stdout) };
}

describe('-o prometheus', () => {
  it('counts the devices of each node, and names the one that failed', async () => {
    expect(await metrics('devices --state held --state free --from', fleet(HEALTHY, BROKEN))).toMatchObject({
      status: 2,
      samples: [
        'podres_devices{node="gpu-1",resource="example.com/gpu",state="held"} 1',
        'podres_devices{node="gpu-1",resource="example.com/gpu",state="free"} 1',
        'podres_devices{node="gpu-2",resource="example.com/gpu",state="held"} 1',
        'podres_devices{node="gpu-2",resource="example.com/gpu",state="free"} 0',
        'podres_node_failed{command="devices",node="gpu-3"} 1',
        'podres_success{command="devices"} 0',
        'podres_last_run_timestamp_seconds{command="devices"} 90',
      ],
    });
  });

  it('has no series for a count that is unknown', async () => {
    const { text } = await metrics('devices --from', { ...HEALTHY, allocatable: null });
    expect(text).toContain('state="held"} 1');
    expect(text).not.toContain('state="free"');
  });

  it('says so when nothing could be read', async () => {
    expect((await metrics('devices --from', { kind: 'Snapshot' })).samples[0]).toBe(
      'podres_success{command="devices"} 0',
    );
  });

  it.skipIf(lacks('promtool')).each(['devices --from'])(
    'of %s passes promtool, whatever a node is called',
    async (command) => {
      const { text } = await metrics(command, fleet(HEALTHY, { ...BROKEN, node: 'a"} 1\nb\\' }));
      expect(text).toContain('node="a\\"} 1');
      expect(await start('promtool', ['check', 'metrics'], { input: text }).done).toEqual({
        status: 0,
        stdout: '',
        stderr: '',
      });
    },
  );
});

it.skipIf(lacks('promtool'))('has alerts that fire on a broken, unread or silent node, and on no other', async () => {
  const series = (name: string, instance: string, labels: string, values: string) => ({
    series: `${name}{instance="${instance}",${labels}}`,
    values,
  });
  const verdict = (instance: string, name: string, values: string) =>
    series('podres_verdict', instance, `node="${instance}",verdict="${name}"`, values);
  const ran = (instance: string, success: string, times: string) => [
    series('podres_success', instance, 'command="check"', success),
    series('podres_last_run_timestamp_seconds', instance, 'command="check"', times),
  ];
  const firing = (alertname: string, instances: string[]) => ({
    expr: `count by (instance) (ALERTS{alertname="${alertname}",alertstate="firing"})`,
    eval_time: '20m',
    exp_samples: instances.map((instance) => ({ labels: `{instance="${instance}"}`, value: 1 })),
  });
  const test = {
    interval: '1m',
    input_series: [
      ...[verdict('well', 'partial', '1x20'), verdict('well', 'fault', '0x20'), ...ran('well', '1x20', '0+60x20')],
      ...[verdict('restarted', 'fault', '0x17 1x2'), ...ran('restarted', '1x17 0x2', '0+60x20')],
      ...[verdict('worse', 'warning', '1x18 0x1'), verdict('worse', 'fault', '0x18 1x1')],
      ...ran('down', '0x20', '0+60x20'),
      ...[verdict('stale', 'ok', '1x20'), ...ran('stale', '1x20', '0x20')],
      series('podres_success', 'uninstalled', '', '0x20'),
    ],
    promql_expr_test: [
      firing('PodresNodeUnhealthy', ['worse']),
      firing('PodresCheckFailing', ['down', 'stale', 'uninstalled']),
    ],
  };
  const cwd = scratch({ 'test.yaml': { rule_files: [join(ROOT, 'docs/podres-alerts.yaml')], tests: [test] } });
  const { status, stdout, stderr } = await start('promtool', ['test', 'rules', 'test.yaml'], { cwd }).done;
  expect([status, stdout + stderr]).toEqual([0, expect.stringContaining('SUCCESS')]);
});

const SERVICE = page('docs/podres-metrics.service');

it.skipIf(lacks('systemd-analyze'))('has units in which systemd finds no fault', async () => {
  const cwd = scratch({ 'podres-metrics.service': SERVICE, 'podres-metrics.timer': page('docs/podres-metrics.timer') });
  const { status, stdout, stderr } = await start(
    'systemd-analyze',
    ['verify', './podres-metrics.timer', './podres-metrics.service'],
    { cwd },
  ).done;
  // An unknown key is only a warning, and the machine's own units may have some.
  expect([status, stdout + stderr]).toEqual([0, expect.not.stringContaining('podres-metrics')]);
});
