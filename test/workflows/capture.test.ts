// `snapshot` loses nothing, and writes only what it can read back.
import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { savedNode } from '../../src/collect/source.ts';
import { unreadEvidence, withGaps } from '../../src/model/gap.ts';
import { eachNode } from '../../src/workflows/each-node.ts';
import { Unsettled } from '../../src/workflows/settle.ts';
import { openCapture } from '../../src/workflows/snapshot.ts';
import { jsonIn, runIn } from '../support/in-process.ts';
import { standIn } from '../support/kubelet.ts';
import { deviceCheckpoint, gpus, node, pod } from '../support/nodes.ts';
import { alarms, podres, scratch, shell } from '../support/podres.ts';

const named = (name: string, podName: string) => node([pod(podName, gpus('G0'))], { node: name });
const listOf = (...items) => ({ kind: 'SnapshotList', formatVersion: 1, items, failures: [] });
const OLD = { 'old/a.json': named('a', 'old'), 'old/b.json': named('b', 'old') };

async function podsIn(cwd: string, name: string) {
  const { items, status } = await jsonIn(cwd, `list ${name}`);
  expect(status).toBe(0);
  return items.map(({ node, pods, caveats }) => `${node} ${pods[0].name}${/earlier/.test(caveats) ? ' (marked)' : ''}`);
}

describe.each(['saved', 'saved.json'])('--force on %s', (name) => {
  async function savedOver(files: object) {
    const cwd = scratch({ ...OLD, ...files });
    await runIn(cwd, `snapshot ${name} --from old`);
    return { cwd, ...(await runIn(cwd, `snapshot ${name} --from new --force`)) };
  }

  it('keeps all when every node fails', async () => {
    const { cwd, status } = await savedOver({ 'new/a.json': '', 'new/b.json': '' });
    expect([status, ...(await podsIn(cwd, name))]).toEqual([
      2,
      ...['a', 'b'].map((n) => expect.stringMatching(`${n} old`)),
    ]);
  });

  it('keeps and marks the node that fails, until it is captured', async () => {
    const { cwd, status } = await savedOver({ 'new/a.json': named('a', 'new'), 'new/b.json': '' });
    expect([status, await podsIn(cwd, name)]).toEqual([2, ['a new', 'b old (marked)']]);
    await runIn(cwd, `snapshot ${name} --from old --force`);
    expect(await podsIn(cwd, name)).toEqual(['a old', 'b old']);
  });

  it('can read from what it replaces', async () => {
    const cwd = scratch(OLD);
    await runIn(cwd, `snapshot ${name} --from old`);
    expect((await runIn(cwd, `snapshot ${name} --from ${name} --force`)).status).toBe(0);
    expect(await podsIn(cwd, name)).toEqual(['a old', 'b old']);
  });

  it('keeps all when there is no room', async () => {
    const large = (each: string) => named(each, 'x'.repeat(9000));
    const cwd = scratch({ ...OLD, 'new/a.json': large('a'), 'new/b.json': large('b') });
    await runIn(cwd, `snapshot ${name} --from old`);
    const { status, stderr } = await shell(`ulimit -f 4; podres snapshot ${name} --from new --force`, { cwd });
    expect([status, stderr]).toEqual([2, expect.stringContaining('cannot write')]);
    expect((await podsIn(cwd, name)).join()).toMatch(/^a old.*,b old/);
    expect(readdirSync(cwd, { recursive: true }).join()).not.toMatch(/\.tmp|\.old/);
  });
});

describe('a kubelet that has not got its pods back', () => {
  const empty = node([], { settled: false });

  async function take(path: string, read) {
    const source = { sourceKind: 'file', extent: 'node', nodes: [savedNode(null, read)] };
    const capture = await openCapture(
      source,
      { name: path, existing: 'replace' },
      { request: {}, environment: { clock: Date } },
    );
    return capture.take(source.nodes[0]);
  }

  it('is saved under a new name, but replaces no snapshot', async () => {
    const cwd = scratch({ 'good.json': named('a', 'old') });
    const unsettled = () => Promise.reject(new Unsettled('it lists no pod', empty));
    await expect(take(`${cwd}/good.json`, unsettled)).rejects.toMatchObject({
      advice: expect.stringContaining('kept'),
    });
    expect((await take(`${cwd}/new.json`, unsettled)).unsettled.message).toBe('it lists no pod');
  });

  it('replaces none either if it is too old to be waited for', async () => {
    const files = { 'var/lib/kubelet/device-plugins/kubelet_internal_checkpoint': deviceCheckpoint({ u: ['G0'] }) };
    const kubelet = await standIn(node([]), { files });
    const cwd = scratch({ 'good.json': named('a', 'old') });
    const { status, stderr } = await podres(['snapshot', 'good', '--force', ...kubelet.flags], { cwd });
    expect([status, stderr]).toEqual([2, expect.stringContaining('earlier snapshot was kept')]);
    expect(JSON.parse(readFileSync(`${cwd}/good.json`, 'utf8')).pods).toMatchObject([{ name: 'old' }]);
  });
});

describe('a snapshot with the runtime', () => {
  const rich = { ...named('a', 'old'), evidence: { runtime: { isWhole: true, pods: [], containers: [] } } };
  const failed = withGaps(named('a', 'new'), [unreadEvidence('runtime', 'The runtime is down.')]);

  describe.each([
    ['saved.json', 'new.json', (snapshot) => snapshot],
    ['saved.json', 'new.json', listOf],
    ['saved', 'new.json', listOf],
  ])('in %s', (name, source, wrap) => {
    async function savedOver(snapshot, flags = '', earlier = rich) {
      const cwd = scratch({ 'old.json': wrap(earlier), [source]: wrap(snapshot) });
      await runIn(cwd, `snapshot ${name} --from old.json`);
      const { status } = await runIn(cwd, `snapshot ${name} --from ${source} --force${flags}`);
      return `${status} ${(await runIn(cwd, `list ${name} -o name`)).stdout.trim()}`;
    }

    it('is not replaced by one that does not meet --require', async () => {
      expect(await savedOver(named('a', 'new'), ' --require runtime')).toMatch(/^2 .*old$/);
      expect(await savedOver(named('a', 'new'), ' --require list')).toMatch(/^0 .*new$/);
    });

    it('is not replaced after the runtime failed, unlike one that lacks it too', async () => {
      expect(await savedOver(failed)).toMatch(/^2 .*old$/);
      expect(await savedOver(failed, '', named('a', 'old'))).toMatch(/^0 .*new$/);
    });
  });
});

it('gives a remedy that can replace the file that it has just saved', async () => {
  const { stderr } = await runIn(scratch({ list: named('a', 'x') }), 'snapshot s --from list --require pods');
  expect(stderr).toMatch(/Saved 1 pod[\s\S]*podres snapshot s --force /);
});

it('does not give a node a second file', async () => {
  const cwd = scratch({ 'd/a.yaml': named('a', 'old') });
  expect((await runIn(cwd, 'snapshot d --from d --force')).stderr).toContain('d/a.yaml would be a second capture');
  expect(readdirSync(`${cwd}/d`)).toEqual(['a.yaml']);
});

it('saves node names of up to 253 characters, and saves them again', async () => {
  const names = [247, 250, 251, 253].map((length) => 'n'.repeat(length));
  const cwd = scratch({ 'all.json': listOf(...names.map((name) => named(name, 'x'))) });
  for (const flag of ['', ' --force']) expect((await runIn(cwd, `snapshot d --from all${flag}`)).status).toBe(0);
  expect(await podsIn(cwd, 'd')).toEqual(names.map((name) => `${name} x`));
});

it('stops reading nodes once their one file would be too large to read back', async () => {
  const large = node([pod('x'.repeat(2 ** 25))]);
  const read = [];
  const nodes = Array.from({ length: 20 }, (_, index) => savedNode(`n${index}`, () => read.push(index) && large));
  const source = { sourceKind: 'file', extent: 'fleet', nodes };
  const reading = { request: {}, environment: { clock: Date } };
  const capture = await openCapture(source, { name: `${scratch()}/all.json`, existing: 'refuse' }, reading);
  await expect(eachNode(source, reading, capture.take)).rejects.toMatchObject({
    message: expect.stringContaining('256 MiB'),
    advice: expect.stringContaining('directory'),
  });
  expect(read).toHaveLength(8);
});

describe('diff before/after', () => {
  const files = { 'before.json': named('a', 'x'), 'after.json': node([pod('x')], { node: 'a' }) };

  it('compares the two', async () => {
    expect(alarms((await jsonIn(scratch(files), 'diff before/after')).findings)).toEqual([
      'fault allocation-lost x G0',
    ]);
  });

  it('takes a path of that name first, and names the path if one of the two is missing', async () => {
    const cwd = scratch({ ...files, 'before/after.json': named('a', 'x') });
    expect((await runIn(cwd, 'diff before/after --wait 0')).stderr).toContain('podres-test.sock');
    expect((await runIn(cwd, 'diff before/later')).stderr).toContain('there is no file before/later');
  });
});
