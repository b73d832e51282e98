// What a verdict rests on: gaps, remedies, gates and filters.
import { describe, expect, it } from 'vitest';
import { jsonIn, runIn } from '../support/in-process.ts';
import { asking, FIRST, gpus, node, offering, pod, RESTARTED, status } from '../support/nodes.ts';
import { brief, scratch } from '../support/podres.ts';

const FILTERS = 'filters';
const healthy = node([pod('a', gpus('G0'))], { ...offering('G0', 'G1'), ...FIRST, node: 'n1' });

describe('the verdict', () => {
  const plain = node([pod('a', {}, { phase: 'Running' })], { ...offering(), podList: [status('a', 'Running')] });

  it('says that nothing is wrong where no check that matters was skipped', async () => {
    expect((await runIn(scratch({ plain }), 'check plain')).stdout).toBe(
      'OK: nothing wrong with 1 pod and 0 devices\n',
    );
  });

  it('otherwise has one line on what was not checked, and when wide a remedy that keeps the flags', async () => {
    const command = 'check healthy -n ns --timeout 5s --fail-on=note';
    expect((await runIn(scratch({ healthy }), command)).stdout.split('\n')).toEqual([
      'PARTIAL n1: no problem found in 1 pod, but not all was checked',
      'Not checked: rejected pods, devices in containers and more. Add the pod list with --with FILE.',
      '',
    ]);
    expect((await runIn(scratch({ healthy }), `${command} -o wide`)).stdout).toContain(
      'kubectl get pods -A --field-selector spec.nodeName=n1 -o json | ' +
        'podres check healthy --namespace ns --timeout 5s --fail-on note --output wide --with -',
    );
  });

  it('has every remedy when wide, and every gap as data', async () => {
    const folder = scratch({ healthy });
    expect((await runIn(folder, 'check healthy -o wide')).stdout.match(/^To add /gm)).toHaveLength(4);
    const { evidence, gaps, caveats } = await jsonIn(folder, 'check healthy');
    expect([evidence, caveats.length]).toEqual([['list', 'allocatable'], 4]);
    expect(gaps).toContainEqual({
      code: 'evidence-missing',
      reason: null,
      evidence: 'pods',
      nodes: ['n1'],
      skipped: expect.arrayContaining(['admission-failed', 'request-unmet']),
      message: 'Not read: the pod list.',
      remedy: expect.stringMatching(/^kubectl get pods .* --with -$/),
    });
  });

  it('gives each finding its witnesses', async () => {
    const lost = {
      ...healthy,
      pods: [pod('a', {}, { phase: 'Running' })],
      podList: [status('a', 'Running', asking(1))],
    };
    const folder = scratch({ lost });
    expect((await jsonIn(folder, 'check lost')).findings).toMatchObject([{ witnesses: ['list', 'pods'], cause: null }]);
    expect((await jsonIn(folder, 'devices --from lost')).devices.map(({ state }) => state)).toEqual([
      'unknown',
      'unknown',
    ]);
  });
});

describe('gates', () => {
  const fleet = (...names) => ({
    kind: 'SnapshotList',
    formatVersion: 1,
    failures: [],
    items: names.map((name) => ({ ...healthy, node: name })),
  });
  const files = {
    healthy,
    restarted: { ...healthy, ...RESTARTED },
    bare: node(healthy.pods),
    other: { ...healthy, node: 'n2' },
    lost: { ...healthy, ...RESTARTED, pods: [pod('a')] },
    one: fleet('n1'),
    two: fleet('n1', 'n2'),
  };

  it.each([
    ['check healthy --require allocatable --require list', 0, ''],
    ['check healthy --require pods', 2, '--require pods is not met: the pod list was not read'],
    ['check two --require runtime', 2, 'the container runtime was not read on n1, n2'],
    ['devices --from healthy --require runtime', 2, 'crictl inspect'],
    ['snapshot - --from healthy --require checkpoints', 2, 'the checkpoints'],
    ['diff healthy restarted --require restart', 0, ''],
    ['diff healthy healthy --require restart', 2, 'the kubelet did not restart'],
    ['diff bare bare --require restart', 2, 'is not known to have restarted'],
    ['diff two two --require same-nodes', 0, ''],
    ['diff two one --require same-nodes', 2, 'do not have the same nodes'],
    ['diff one two --require same-nodes', 2, 'do not have the same nodes'],
    ['diff healthy other --require same-nodes', 2, 'do not have the same nodes'],
    ['diff healthy lost', 1, ''],
    ['diff healthy lost --ignore allocation-lost', 0, ''],
    ['diff healthy lost --ignore pod-added', 1, ''],
  ])('%s has status %d, after its output', async (command, expected, words) => {
    const { status, stdout, stderr } = await runIn(scratch(files), command);
    expect([status, stdout !== '', stderr]).toEqual([expected, true, words ? expect.stringContaining(words) : '']);
  });

  it('counts what it ignores, and does not call that all clear', async () => {
    const result = await runIn(scratch(files), 'diff healthy lost --ignore allocation-lost');
    expect(result.stdout).toContain('--ignore leaves out 1 fault.');
    expect(result.stdout).toMatch(/^PARTIAL n1: no changes in what is shown\n/);
  });

  it.each([
    ['check healthy --ignore numa-splt', 'Did you mean numa-split?'],
    ['check healthy --require runtim', 'Did you mean runtime?'],
    ['diff healthy lost --require restrat', 'Did you mean restart?'],
  ])('%s gets a suggestion', async (command, words) => {
    expect(await runIn(scratch(files), command)).toMatchObject({ status: 2, stderr: expect.stringContaining(words) });
  });
});

describe('filters and kinds', () => {
  it.each(['claimlist.json', 'nodelist.json'])('%s is no pod list', async (file) => {
    const { pods, podList } = await jsonIn(FILTERS, `list ok.json --with ${file}`);
    expect([pods[0].uid, podList]).toEqual([null, null]);
  });

  it.each(['-n ns', '--holding', '--pod a', '--resource cpu'])('%s does not hide a missing pod', async (filter) => {
    const { findings, status } = await jsonIn(FILTERS, `check ok.json --expect ns/a --expect ns/b ${filter}`);
    expect([brief(findings), status]).toEqual([['fault missing-pod b'], 1]);
  });

  it('a filtered source proves no shared pool', async () => {
    const { stdout } = await runIn(FILTERS, 'list cpu3.json --holding -o json');
    expect(brief((await jsonIn(FILTERS, 'check -', stdout)).findings)).toEqual(['fault double-allocation a 2,3']);
  });

  it('the shared pool is not held', async () => {
    expect((await runIn(FILTERS, 'list pool.json --holding -o name')).stdout).toBe('ns/p\n');
  });

  it('two causes of one code each get their hint', async () => {
    const { findings } = await jsonIn(FILTERS, 'check fleetadm.json');
    const hints = findings.flatMap(({ code, hint }) => (code === 'admission-failed' ? hint : []));
    const { stdout } = await runIn(FILTERS, 'check fleetadm.json -o wide');
    expect(new Set(hints).size).toBe(2);
    for (const hint of hints) expect(stdout).toContain(hint);
  });

  it.each(['diff fleet2.json ok.json', 'diff ok.json fleet2.json', 'check ok.json'])(
    '%s --node n2 is refused',
    async (command) => {
      const refusal = { status: 2, stdout: '', stderr: expect.stringContaining('is from node n1, not from n2') };
      expect(await runIn(FILTERS, `${command} --node n2`)).toMatchObject(refusal);
    },
  );

  it("a newer podres's key gets one note", async () => {
    expect((await runIn(FILTERS, 'snapshot - --from future.json')).stderr).toBe(
      'This version of podres ignored fields that it does not know: runtime.\n',
    );
  });
});
