import { expect, it } from 'vitest';
import { jsonIn, runIn } from '../../support/in-process.ts';
import { cpus, FIRST, GPU, gpus, node, offering, pod, RESTARTED } from '../../support/nodes.ts';
import { scratch } from '../../support/podres.ts';

const sides = (before, after) =>
  scratch({ 'before.json': JSON.stringify(before), 'after.json': JSON.stringify(after) });
const briefly = ({ change, pod, container, resource, before, after, code }) =>
  `${change} ${pod} ${container} ${resource} [${before}] [${after}] ${code}`;
const running = (uid: string) => ({ uid, phase: 'Running' });

it.each([
  ['a new pod', [], [pod('a', gpus('G0'))], [`added a main ${GPU} [] [G0] pod-added`]],
  ['a pod that holds nothing', [pod('a')], [], ['removed a main null [] [] pod-removed']],
  [
    'a recreated pod, without what it got again',
    [pod('a', { ...gpus('G0', 'G1'), ...cpus(2) }, running('old'))],
    [pod('a', { ...gpus('G0', 'G3'), ...cpus(2) }, running('new'))],
    [`changed a main ${GPU} [G0,G1] [G0,G3] pod-recreated`],
  ],
  [
    'a lost device',
    [pod('a', gpus('G0', 'G1'))],
    [pod('a', gpus('G1'))],
    [`changed a main ${GPU} [G0,G1] [G1] allocation-lost`],
  ],
  [
    'a swapped device',
    [pod('a', gpus('G0', 'G1'))],
    [pod('a', gpus('G1', 'G2'))],
    [`changed a main ${GPU} [G0,G1] [G1,G2] allocation-changed`],
  ],
  ['nothing', [pod('a', gpus('G0'))], [pod('a', gpus('G0'))], []],
])('has the rows of %s', async (_, before, after, rows) => {
  const { changes } = await jsonIn(sides(node(before, FIRST), node(after, RESTARTED)), 'diff before.json after.json');
  expect(changes.map(briefly)).toEqual(rows);
});

it.each([
  ['a new pod has its name', 'new', /SHARED, recreated$/],
  ['it is the same pod', 'old', /SHARED$/],
])('says in the row of a harmed pod whether %s', async (_, uid, remark) => {
  const other = pod('b', gpus('G1'), running('b'));
  const before = node([pod('a', gpus('G0'), running('old')), other], FIRST);
  const after = node([pod('a', gpus('G1'), running(uid)), other], RESTARTED);
  const { stdout } = await runIn(sides(before, after), 'diff before.json after.json');
  expect(stdout.match(/^~ .*/gm)).toEqual([expect.stringMatching(remark)]);
});

it('has a row for what the node offers, and none that a filter hides', async () => {
  const folder = sides(node([], offering('G0', 'G1')), node([pod('a')], offering('G0')));
  const offered = `changed null null ${GPU} [G0,G1] [G0] allocatable-changed`;
  expect((await jsonIn(folder, 'diff before.json after.json')).changes.map(briefly)).toEqual([
    offered,
    'added a main null [] [] pod-added',
  ]);
  expect((await jsonIn(folder, 'diff before.json after.json --ignore pod-added')).changes.map(briefly)).toEqual([
    offered,
  ]);
});

it('keeps the extra pod and the lost device in sight among 110 recreated pods', async () => {
  const many = (uid: string) => Array.from({ length: 110 }, (_, at) => pod(`p${at}`, {}, running(`${uid}${at}`)));
  const before = node([...many('old'), pod('train', gpus('G0'), running('t'))], FIRST);
  const after = node([...many('new'), pod('train', {}, running('t')), pod('z-extra')], RESTARTED);
  const { stdout } = await runIn(sides(before, after), 'diff before.json after.json');
  const rows = stdout.match(/^[-+~] .*/gm);
  expect([rows.length, rows[0], rows.at(-1)]).toEqual([
    22,
    expect.stringMatching(/train.*LOST$/),
    expect.stringMatching(/z-extra.*new pod$/),
  ]);
});

it.each([
  ['', 1, 'CHANGED'],
  [' --fail-on warning', 0, 'PARTIAL'],
])('begins with a word that fits the status, under "%s"', async (flags, status, word) => {
  const result = await runIn(sides(node([]), node([pod('a')])), `diff before.json after.json${flags}`);
  expect([result.status, result.stdout.split(/[ :]/)[0]]).toEqual([status, word]);
});

it('does not say OK when a requirement is not met', async () => {
  const same = 'diff healthy.json healthy.json';
  expect(await runIn('lab', same)).toMatchObject({ status: 0, stdout: expect.stringMatching(/^OK /) });
  expect(await runIn('lab', `${same} --require restart`)).toMatchObject({
    status: 2,
    stdout: expect.stringMatching(/^PARTIAL /),
  });
});
