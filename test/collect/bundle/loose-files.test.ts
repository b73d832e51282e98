import { expect, it } from 'vitest';
import { podsFromWire } from '../../../src/evidence/list.ts';
import { messageFromTree } from '../../../src/formats/wire/messages.ts';
import { jsonIn } from '../../support/in-process.ts';
import { deviceCheckpoint } from '../../support/nodes.ts';
import { scratch } from '../../support/podres.ts';
import { WRITERS } from '../../support/writers.ts';
import { everyWay, LOG, podList, reply } from './support.ts';

const ONE = reply('x');
const TEXT = 'pod_resources:{name:"x" namespace:"ns" containers:{name:"main"}}\n';
const FAILED = [{ node: 'b', error: 'the kubelet is down' }];

it.each([
  ['files beside folders', { 'a.json': ONE, 'b/podresources.json': ONE }, 'a b', '', ''],
  ['names with dots', { 'a.json': ONE, 'a.example.json': ONE, 'a.example.log': LOG }, 'a a.example', '', ''],
  ['no extension', { a: TEXT, b: ONE }, 'a b', '', ''],
  ['a name like that of a list', { 'gpu-node.json': ONE, 'big-node.json': {} }, 'big-node gpu-node', '', ''],
  ['checkpoints alone', { 'a.log': LOG, 'a.devices.json': deviceCheckpoint({ u: ['G0'] }) }, 'a', '', ''],
  ['a pod list for all', { 'a.json': ONE, 'all-pods.json': podList('a', 'x') }, 'a', '', ''],
  ['notes', { 'a.json': ONE, 'README.md': 'Taken on Monday.', 'old/x': '' }, 'a', '', 'README.md, old/'],
  ['a log of no node', { 'a.json': ONE, 'b.log': LOG }, 'a', '', 'b.log'],
  ['a backup', { 'a.json': ONE, 'a.json.bak': ONE }, 'a', '', 'a.json.bak'],
  ['a second answer', { 'a.json': ONE, 'a.txt': TEXT }, 'a', '', 'a.txt was left out'],
  ['a stray {}', { 'a.json': ONE, 'a.allocatable.json': {} }, 'a', '', 'a.allocatable.json was left out'],
  ['a large unknown file', { 'a.json': ONE, core: Buffer.alloc(17 * 2 ** 20) }, 'a', '', 'core'],
  ['failed captures', { 'a.json': ONE, 'a.b.json': '', 'c.grpc': '' }, 'a', 'a.b c', ''],
  ['twins', { 'a.json': ONE, 'a.yaml': ONE, 'b.json': ONE }, 'b', 'a', ''],
  [
    'what 0.1 left of a failed --force',
    { 'a.json': ONE, 'b.json.old': ONE, '.failures': FAILED },
    'a',
    'b',
    'b.json.old',
  ],
  ['what 0.1 left when interrupted', { 'a.json': ONE, 'b.json': ONE, '.failures': FAILED }, 'a b', '', ''],
  ['failures alone', { '.failures': FAILED }, '', 'b', ''],
])('drops no node and no file silently: %s', async (_, files, nodes, failed, named) => {
  const { items, failures, status } = await everyWay(files, 'list b -o json');
  const names = (list) => list.map(({ node }) => node).join(' ');
  expect([names(items), names(failures), status]).toEqual([nodes, failed, failed ? 2 : 0]);
  const { caveats } = await everyWay(files, 'check b -o json');
  const told = caveats.filter((caveat) => /Passed over|left out|earlier/.test(caveat));
  expect(told).toEqual(named ? [expect.stringContaining(named)] : []);
});

it('reads a node in each format', async () => {
  const wire = messageFromTree('ListPodResourcesResponse', ONE, new Set()).podResources;
  const files = Object.fromEntries(Object.values(WRITERS).map((write, index) => [`n${index}.out`, write(wire)]));
  const { items } = await everyWay(files, 'list b -o json');
  expect(items.map(({ pods }) => pods)).toEqual(Object.keys(files).map(() => podsFromWire(wire, 'v1')));
});

it('says what it found where there is no node', async () => {
  expect(await everyWay({ 'notes.txt': 'Dear all' }, 'list b')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/holds no node\n.*notes\.txt/),
  });
});

it('names in a diff what either side passed over', async () => {
  const cwd = scratch({ 'x/a.json': ONE, 'x/b.txt': 'cut', 'y/a.json': ONE, 'y/c.txt': 'cut' });
  expect((await jsonIn(cwd, 'diff x y')).caveats.join('\n')).toMatch(/BEFORE: Passed over.*b\.txt.*\nPassed.*c\.txt/);
});
