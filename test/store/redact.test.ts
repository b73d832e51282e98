import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as v from 'valibot';
import { describe, expect, it } from 'vitest';
import { groupBy } from '../../src/model/collections.ts';
import { NO_FILTER } from '../../src/model/filter.ts';
import { newGap } from '../../src/model/gap.ts';
import { refusalOf } from '../../src/model/refusal.ts';
import { Trouble } from '../../src/model/trouble.ts';
import { mapTexts, redactionWith, standIns } from '../../src/store/redact/redaction.ts';
import { readSnapshot } from '../../src/store/snapshot-file.ts';
import { check, diff, filtered, inventoryOf } from '../support/analysis.ts';
import { jsonIn, runIn } from '../support/in-process.ts';
import { claim, gpus, node, pod, status } from '../support/nodes.ts';
import { FIXTURES, podres, scratch } from '../support/podres.ts';

const KEY = 'a key that is long enough';
const redaction = redactionWith(KEY);
const standIn = standIns(KEY);
const redacted = (snapshot) => readSnapshot(JSON.parse(JSON.stringify(redaction.snapshot(snapshot))));

const UUID = '56539fa6-a4ca-44eb-bd5d-fbb8278ed996';
const UNIQUE = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{32,64}\b/g;
const NAMED = /"(?:namespace|pod|container|node|host|pool|claim|alias|uid)":"[^"]{4,}"/g;

describe('every fixture', () => {
  const files = readdirSync(FIXTURES, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const folders = groupBy(files, ({ parentPath }) => relative(FIXTURES, parentPath));

  /** Each file of a folder that is a source: alone, and with all the evidence beside it. */
  async function snapshotsIn(folder: string) {
    const names = folders.get(folder).map(({ name }) => name);
    const take = async (source: string, evidence: string[] = []) => {
      const { stdout } = await runIn(
        folder,
        ['snapshot - --from', source, ...evidence.map((name) => `--with ${name}`)].join(' '),
      );
      const document = stdout === '' ? { items: [] } : JSON.parse(stdout);
      return (document.items ?? [document]).map(readSnapshot);
    };
    const snapshots = [];
    let evidence: string[] | undefined;
    for (const name of names) {
      const alone = await take(name);
      snapshots.push(...alone);
      if (alone.length !== 1 || alone[0].apis.length === 0) continue;
      if (!evidence) {
        evidence = [];
        for (const other of names) if (other !== name && (await take(name, [other])).length > 0) evidence.push(other);
      }
      snapshots.push(...(await take(name, evidence)));
    }
    return snapshots;
  }

  const codesOf = ({ findings, gaps, ...more }) => ({
    findings: findings
      .map((each) =>
        [each.code, each.severity, each.cause, each.certainty, each.count, each.ids.length, each.resource].join(),
      )
      .sort(),
    gaps: gaps.map(({ code, reason, evidence }) => [code, reason, evidence].join()).sort(),
    accounted: more.accounted,
  });

  const totalsOf = (snapshot) =>
    inventoryOf(snapshot)
      .totals.map((total) => JSON.stringify({ ...total, node: null }))
      .sort();

  function changesOf(before, after) {
    try {
      return codesOf(diff(before, after));
    } catch (error) {
      if (error instanceof Trouble) return error.message;
      throw error;
    }
  }

  it('gives the same findings, gaps and totals when redacted, and keeps no name', { timeout: 120_000 }, async () => {
    const codes = new Set();
    let earlier = { real: node([]), hidden: node([]) };
    for (const folder of [...folders.keys()].sort()) {
      for (const real of await snapshotsIn(folder)) {
        const hidden = redacted(real);
        expect.soft(codesOf(check(hidden)), folder).toEqual(codesOf(check(real)));
        expect.soft(totalsOf(hidden), folder).toEqual(totalsOf(real));
        expect.soft(changesOf(earlier.hidden, hidden), folder).toEqual(changesOf(earlier.real, real));
        earlier = { real, hidden };
        const [before, after] = [JSON.stringify(real), JSON.stringify(hidden)];
        const names = new Set([...(before.match(UNIQUE) ?? []), ...(before.match(NAMED) ?? [])]);
        expect
          .soft(
            [...names].filter((name) => after.includes(name) && !name.includes('-reservation')),
            folder,
          )
          .toEqual([]);
        for (const { code } of check(real).findings) codes.add(code);
      }
    }
    expect(codes.size).toBeGreaterThan(12);
  });
});

describe('a stand-in', () => {
  it.each([
    [UUID, /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/],
    ['27f318e3fc74b43b02c13709063d6a7d', /^[0-9a-f]{32}$/],
    ['ip-10-0-131-23.ec2.internal', /^[a-z]{2}-\d\d-\d-\d{3}-\d\d\.\w{3}\.[a-z]{8}$/],
    ['train-x7k2p', /^[a-z]{5}-[a-z0-9]{5}$/],
    ['büro', /^[\w]+$/],
  ])('has the shape of %s', (name, shape) => {
    expect(standIn(name)).toMatch(shape);
    expect(standIn(name)).not.toBe(name);
    expect(standIns('another key')(name)).not.toBe(standIn(name));
  });

  it('is never that of another name', () => {
    const names = Array.from({ length: 1400 }, (_, index) => index.toString(36));
    expect(new Set(names.map(standIn)).size).toBe(names.length);
  });

  it('hides every number of an IP address, however it is written', () => {
    const lastNumbers = Array.from({ length: 10 }, (_, at) => standIn(`ip-10-0-1-${at}`).at(-1));
    expect(lastNumbers.join('')).not.toBe('0123456789');
    expect(standIn('10.0.1.5').replaceAll('.', '-')).toBe(standIn('10-0-1-5'));
    expect(standIn('kube-proxy-2-10.0.1.5').endsWith(standIn('10.0.1.5'))).toBe(true);
  });

  it('keeps a static pod at the end of its node, and replicas on one stem', () => {
    expect(standIn('etcd-worker-17')).toBe(`${standIn('etcd')}-${standIn('worker-17')}`);
  });
});

describe('the names of a device', () => {
  const idAfter = (id: string) =>
    redacted(node([pod('a', gpus(id))], { node: 'zurich-12' })).pods[0].containers[0].devices[0].id;

  it.each([
    '0000:3b:02.0',
    '00000000:3B:00.0',
    'nvidia0/vgpu12',
    'card0-17',
    'Dev-12',
    '12',
    'mlx5_core.sf.12',
    '/dev/dri/renderD128',
    'enp59s0f0v12',
    'gpu-0-mig-1g5gb-19-0',
  ])('keeps %s', (id) => {
    expect(idAfter(id)).toBe(id);
  });

  it.each([
    ['GPU-', UUID, '::12'],
    ['GPU-', UUID, '-12'],
    ['GPU-', `${UUID}-_-16383`, ''],
    ['MIG-GPU-', UUID, '/13/0'],
    ['', 'zurich', '-mlu-0'],
    ['/dev/serial/by-id/usb-', 'FTDI_FT232R_UART_A50285BI-if00', '-port0'],
    ['', 'enx0c42a1feabcd', ''],
    ['', '0c42.1234.abcd', ''],
    ['', 'camera-203.0.113.7', ''],
    ['', '2001:db8:85:12::8a2e:370', ''],
    ['', 'nfs.zebracorp.example', ''],
    ['', 'nfs.zebracorp.example/export/payroll', ''],
    ['', 'payroll-scratch', '-1'],
    ['', 'büro', ''],
    ['', 'AM24900418', ''],
    ['port-', '0c:42:a1:5e:77:10', ''],
  ])('replaces only the middle of %s%s%s', (start, middle, end) => {
    expect(idAfter(start + middle + end)).toBe(start + standIn(middle) + end);
  });

  it.each([
    [`k8s.gpu.nvidia.com/claim=${UUID}-tpu-12`, `k8s.gpu.nvidia.com/claim=${standIn(UUID)}-tpu-12`],
    ['a.example/net=payroll-secret-tpu-12', `a.example/net=${standIn('payroll-secret')}-tpu-12`],
    ['a.example/net=net-0000:3b:02.0', 'a.example/net=net-0000:3b:02.0'],
  ])('spares only the device in %s', (cdi, expected) => {
    const claimed = claim('c', 'tpu-12');
    claimed.devices[0].cdi = [cdi];
    expect(redacted(node([pod('a', { claims: [claimed] })])).pods[0].containers[0].claims[0].devices[0].cdi).toEqual([
      expected,
    ]);
  });
});

describe('a message', () => {
  it('keeps its prose, and no name that only it has', () => {
    const message = `The pods could not be read: User "alice" cannot list pods at https://api.acme.example:6443 (10.20.30.40), for payroll's sake; see /home/bob/acme.json or /var/lib/kubelet.`;
    const { gaps, caveats } = redacted(
      node([pod('payroll')], { gaps: [newGap('saved-caveat', message)], caveats: [message] }),
    );
    expect(caveats).toEqual([gaps[0].message]);
    expect(caveats[0]).toMatch(
      /^The pods could not be read: User "\w{5}" cannot list pods at https:.* or \/var\/lib\/kubelet\.$/,
    );
    expect(caveats[0]).not.toMatch(/alice|acme|10\.20|payroll|bob/);
  });

  it.each([
    'Pod Allocate failed due to requested number of devices unavailable for a.example/vf. Requested: 2, Available: 0',
    `pod "${UUID}" container "devices" changed request for resource "a.example/vf" from 1 to 2`,
    'previously allocated devices are no longer healthy; cannot allocate unhealthy devices a.example/vf',
    'Allocate failed due to [memorymanager] failed to find NUMA nodes',
    'Allocate failed due to rpc error: code = Unknown desc = [...] GPU is lost',
  ])('is the same refusal for a pod that is named like its words: %s', (rejection) => {
    const podList = ['devices', 'healthy', 'error'].map((name) => status(name, 'Failed', { rejection }));
    const after = redacted(node([], { podList })).podList[0].rejection;
    expect(refusalOf('', after)).toEqual(refusalOf('', rejection));
    expect(after).not.toContain(UUID);
  });
});

it('takes a text that it does not know for a name, and drops a key that the schema lacks', () => {
  const schema = v.object({ added: v.array(v.object({ text: v.string(), state: v.picklist(['on']) })) });
  const value = { added: [{ text: 'secret', state: 'on' }], stray: 'secret' };
  expect(mapTexts(value, schema, {}, (kind) => kind)).toEqual({ added: [{ text: 'name', state: 'on' }] });
});

it('keeps the namespace of a lender, and sorts by the new names', () => {
  const names = ['alpha', 'bravo', 'delta', 'gamma', 'omega'];
  const lender = pod('x', {}, { namespace: 'runai-reservation' });
  const { pods, podList } = redaction.snapshot(
    node([lender], { podList: names.map((name) => status(name, 'Running')) }),
  );
  expect(pods[0].namespace).toBe('runai-reservation');
  expect(podList.map(({ name }) => name)).toEqual(names.map(standIn).sort());
});

it("keeps the kind of a controller only if it is Kubernetes' own", () => {
  const after = (controller: string) =>
    redacted(node([], { podList: [status('a', 'Running', { controller })] })).podList[0].controller;
  expect([after('DaemonSet'), after('PayrollRun')]).toEqual(['DaemonSet', standIn('PayrollRun')]);
});

it('keeps a filter that still matches, and refuses one that would not', () => {
  const whole = node([pod('train-0'), pod('serve-0')]);
  expect(redacted(filtered(whole, { pod: 'train*' })).filters).toEqual([{ ...NO_FILTER, pod: `${standIn('train')}*` }]);
  expect(() => redacted(filtered(whole, { pod: 'tra*' }))).toThrow('--pod tra*');
});

describe('snapshot --redact', () => {
  const FLEET = `${FIXTURES}/cases/must-gather-fleet/nodes`;

  it('names no node in a directory, and refuses one that has files', async () => {
    const cwd = scratch();
    expect((await runIn(cwd, `snapshot out --redact --from ${FLEET}`)).stderr).toContain('PODRES_REDACT_KEY');
    const files = readdirSync(join(cwd, 'out'));
    expect(files.map((name) => name + readFileSync(join(cwd, 'out', name), 'utf8')).join()).not.toMatch(
      /worker|fixtures/,
    );
    expect(await jsonIn(cwd, 'check out')).toMatchObject({
      findings: [{ code: 'numa-split' }],
      failures: { length: 1 },
    });
    expect((await runIn(cwd, `snapshot out --redact --force --from ${FLEET}`)).stderr).toContain(
      'may have the real names',
    );
  });

  it.each(['4711', 'fifteen letters', 'a'.repeat(40)])('refuses the key %s before it reads anything', async (key) => {
    expect(await podres(['snapshot', '-', '--redact'], { env: { PODRES_REDACT_KEY: key } })).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining('openssl rand -hex 16'),
    });
  });

  it('carries nothing over from the file that it replaces', async () => {
    const items = [node([pod('payroll')], { node: 'worker-c' })];
    const cwd = scratch({ 'all.json': { kind: 'SnapshotList', formatVersion: 1, items, failures: [] } });
    await runIn(cwd, `snapshot all.json --redact --force --from ${FLEET}`);
    expect(readFileSync(join(cwd, 'all.json'), 'utf8')).not.toMatch(/worker|payroll/);
  });

  it('is the same with one key, different without, and names its file by the stand-in', async () => {
    const cwd = scratch({ 'real.json': node([pod('payroll')], { node: 'zurich' }) });
    await podres(['snapshot', '--redact', '--from', 'real.json'], { cwd, env: { PODRES_REDACT_KEY: KEY } });
    expect(readdirSync(cwd).filter((name) => name.startsWith(`${standIn('zurich')}-`))).toHaveLength(1);
    const random = async () => (await runIn(cwd, 'snapshot - --redact --from real.json')).stdout;
    expect(await random()).not.toBe(await random());
  });
});

it('snapshot --require complete fails on the gaps that check has', async () => {
  const [taken, checked] = [
    await runIn('runtime/healthy', 'snapshot - --from v1-list.bin --require complete'),
    await runIn('runtime/healthy', 'check v1-list.bin --require complete'),
  ];
  const unmet = /--require complete is not met.*/;
  expect([taken.status, taken.stderr.match(unmet)?.[0]]).toEqual([2, checked.stderr.match(unmet)[0]]);
  expect((await runIn('runtime/healthy', 'snapshot - --from v1-list.bin')).status).toBe(0);
});
