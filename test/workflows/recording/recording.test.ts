import { cpSync, readdirSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { recordingSource } from '../../../src/collect/recording.ts';
import { recordingIn, timeOf } from '../../../src/store/recording.ts';
import { replayRecord } from '../../../src/workflows/watch/replay.ts';
import { gpus, node, offering, pod } from '../../support/nodes.ts';
import { FIXTURES, scratch } from '../../support/podres.ts';
import { startedAt, T0 } from '../../support/timeline.ts';
import { noting, watched, watchFleet } from '../../support/watch.ts';

const [APP, BARE_APP, IDLE, NEXT] = [pod('app', gpus('G0')), pod('app'), pod('idle'), pod('next', gpus('G0'))];
const state = (pods, second = -3600, ids = ['G0']) => node(pods, { ...offering(...ids), ...startedAt(second) });
const into = (directory: string, options = {}, keepMs = 3_600_000) => ({
  ...options,
  plan: { recording: { directory, keepMs } },
});
const iso = (second: number) => new Date(T0 + second * 1000).toISOString();
const entrySeconds = (directory: string) => recordingIn(directory).entries.map((name) => (timeOf(name) - T0) / 1000);

function readingWith(told: string[] = [], nodes = null, second = 3600) {
  const environment = { env: {}, clock: { now: () => T0 + second * 1000 }, notify: (line: string) => told.push(line) };
  return { request: { api: null, waitMs: 30_000, nodes }, environment };
}

async function replayed(directory: string, nodes = null) {
  const { notes, listener } = noting();
  await replayRecord(directory, readingWith(notes.told, nodes), listener);
  return notes;
}

async function stateAt(text: string, second?: number) {
  const { snapshot } = await recordingSource(text, readingWith([], null, second)).nodes[0].reader.read();
  return { pods: snapshot.pods.map(({ name }) => name).join(), caveats: snapshot.caveats };
}

it('writes nothing new for an unchanged node, or for what one poll alone has shown', async () => {
  const directory = scratch();
  await watched({ 0: state([APP]), 5: state([BARE_APP]), 6: state([APP]) }, into(directory));
  expect(readdirSync(directory).sort()).toEqual([
    '20260301T120000.000Z-20260301T120100.000Z.watched',
    '20260301T120000.000Z.boot-a.3600000.uptime',
    '20260301T120000.000Z.podres.json.gz',
  ]);
});

it("writes nothing for the Node's heartbeat", async () => {
  const directory = scratch();
  const status = { name: 'n1', kubeletVersion: null, bootId: null, operatingSystem: null, peers: [], resources: [] };
  const beat = (second: number) => ({ ...state([APP]), evidence: { node: [{ ...status, reportedAt: iso(second) }] } });
  await watched({ 0: beat(0), 10: beat(10) }, into(directory));
  expect(entrySeconds(directory)).toEqual([0]);
});

describe('DIR@TIME', () => {
  async function night() {
    const directory = scratch();
    const timeline = { 0: state([APP]), 10: state([APP, IDLE]), 20: 'down', 30: state([APP, IDLE], 30) };
    await watched(timeline, into(directory));
    await watched({ 0: state([IDLE], 30) }, into(directory, { from: 600, until: 660 }));
    return directory;
  }

  it.each([
    [`@${iso(0)}`, 'app', []],
    [`@${iso(9.9)}`, 'app', []],
    [`@${iso(10)}`, 'app,idle', []],
    [`@${iso(25)}`, 'app,idle', [/^The kubelet was down .* at .*12:00:25.*seen at .*12:00:19/]],
    [`@${iso(60)}`, 'app,idle', []],
    [`@${iso(300)}`, 'app,idle', [/^Nothing was recorded at .*12:05:00.*seen at .*12:01:00/]],
    ['@-49m30s', 'idle', []],
    ['@-1m', 'idle', [/^Nothing was recorded/]],
    ['', 'idle', []],
  ])('gives the state at "%s"', async (time, pods, caveats) => {
    expect(await stateAt((await night()) + time)).toEqual({
      pods,
      caveats: caveats.map((each) => expect.stringMatching(each)),
    });
  });

  it('refuses a time before the record', async () => {
    await expect(stateAt(`${await night()}@-2h`)).rejects.toThrow(/before the record.*begins at 2026-03-01T12:00:00/);
  });

  it('leaves other directories, and names with an @, to the reader of files', () => {
    const directory = scratch({ 'a.json': state([]), 'b@03:12/a.json': state([]) });
    for (const text of [directory, `${directory}@v1`, `${directory}/b@03:12`, `${directory}/a.json@1`])
      expect(recordingSource(text, readingWith())).toBeNull();
  });

  it('says which moment it took, and dates the last state', async () => {
    const [directory, told] = [await night(), []];
    for (const time of ['@-1m', '']) await recordingSource(directory + time, readingWith(told)).nodes[0].reader.read();
    expect(told).toEqual([
      expect.stringContaining(`read as ${iso(3540)}`),
      expect.stringContaining(`${iso(660)}, 49m0s ago`),
    ]);
  });
});

describe('a clock that is set', () => {
  const timeline = { 0: state([APP]), 10: state([APP, IDLE]), 30: state([IDLE]) };
  const DAYS_30 = 30 * 86_400;

  it.each([600, DAYS_30, -7200])('by %d s for a moment spoils no other time', async (by) => {
    const directory = scratch();
    const live = await watched(timeline, into(directory, { steps: { 5: by, 7: -by } }));
    expect(live.told).toEqual([
      expect.stringContaining('the clock has gone'),
      expect.stringContaining('the clock has gone'),
    ]);
    for (const [time, pods] of [
      [`@${iso(2)}`, 'app'],
      [`@${iso(20)}`, 'app,idle'],
      ['', 'idle'],
    ])
      expect(await stateAt(directory + time)).toEqual({ pods, caveats: [] });
    for (const second of [6, by + 5.5])
      expect((await stateAt(`${directory}@${iso(second)}`)).caveats.join()).toContain('clock');
    const again = await replayed(directory);
    expect([again.said, again.told.length]).toEqual([live.said, 2]);
  });

  it('is doubted in a record of an older release, and a new watch goes on in true time', async () => {
    const directory = scratch();
    cpSync(`${FIXTURES}/records/clock-was-ahead`, directory, { recursive: true });
    const second = (time: string) => (Date.parse(`2026-12-27T${time}Z`) - T0) / 1000;
    const doubts = async (time: string) =>
      (await stateAt(`${directory}@2026-12-27T${time}Z`, second('11:06:00'))).caveats.join();
    expect(await doubts('11:05:31')).toBe('');
    for (const time of ['11:05:40', '12:05:33', '12:05:33.150']) expect(await doubts(time)).toContain('clock');
    const { told } = await watched(
      { 0: state([IDLE]) },
      into(directory, { from: second('11:05:50'), until: second('11:06:00') }),
    );
    expect(told).toEqual([expect.stringContaining('gone back by 59m43s')]);
    expect(await stateAt(directory, second('11:06:00'))).toEqual({ pods: 'idle', caveats: [] });
    expect([await doubts('11:05:31'), await doubts('11:05:55')]).toEqual(['', '']);
  });

  it.each([
    ['two hours later', { from: 7200 }, 2],
    ['two hours after a reboot', { from: 7300, boot: { id: 'b', at: 100 } }, 2],
    ['with the clock 30 days ahead', { from: 100, steps: { 0: DAYS_30 } }, 4],
    [
      'after a reboot with the clock 30 days ahead',
      { from: 200, steps: { 0: DAYS_30 }, boot: { id: 'b', at: 100 } },
      4,
    ],
  ])('leaves a watch that starts %s to prune by the time that has passed', async (_, options, entries) => {
    const directory = scratch();
    await watched(timeline, into(directory));
    await watched(timeline, into(directory, { ...options, until: options.from + 5 }));
    expect(entrySeconds(directory)).toHaveLength(entries);
  });
});

describe('--from', () => {
  it.each([
    ['a loss beside a pod that is gone', { 2: 'down', 5: state([BARE_APP], 5), 9: state([BARE_APP, NEXT], 5) }],
    ['a plugin that goes for a moment', { 5: state([APP, IDLE], -3600, []), 9: state([APP, IDLE]) }],
    ['a plugin that goes for long', { 5: state([APP, IDLE], -3600, []), 40: state([APP, IDLE]) }],
    ['a pod that comes back late', { 2: 'down', 5: state([IDLE], 5), 20: state([BARE_APP, IDLE], 5) }],
  ])('tells %s as the watch did', async (_, changes) => {
    const directory = scratch();
    const live = await watched({ 0: state([APP, IDLE]), ...changes }, into(directory));
    const again = await replayed(directory);
    const apartFromUp = ({ said }) => said.filter((line) => !line.includes('kubelet-up'));
    expect([apartFromUp(again), again.said.length]).toEqual([apartFromUp(live), live.said.length]);
  });

  it('says when nobody was watching, and goes on past a damaged entry', async () => {
    const directory = scratch();
    await watched({ 0: state([APP]), 5: state([APP, IDLE]) }, into(directory));
    await watched({ 0: state([APP, IDLE]) }, into(directory, { from: 600, until: 660 }));
    writeFileSync(join(directory, recordingIn(directory).entries[1]), '');
    expect(await replayed(directory)).toMatchObject({
      said: ['600 note pod-added idle'],
      told: [`Nothing was recorded from ${iso(60)} to ${iso(600)}.`, expect.stringContaining('was left out')],
    });
  });
});

describe('a new watch on the same directory', () => {
  const later = { from: 600, until: 605 };

  it('reports what was lost meanwhile, and does not wait for an old kubelet', async () => {
    const directory = scratch();
    await watched({ 0: state([APP, IDLE]) }, into(directory));
    const { said, unknown } = await watched({ 0: state([BARE_APP], 100) }, into(directory, later));
    const expected = ['601 fault allocation-lost app G0', '601 note pod-removed idle'];
    expect([said.slice(2), unknown]).toEqual([expected, []]);
    const again = await replayed(directory);
    expect([again.said.slice(2), again.told]).toEqual([expected, [expect.stringContaining('Nothing was recorded')]]);
  });

  it('waits for the pods of a node that has just rebooted', async () => {
    const directory = scratch();
    await watched({ 0: state([APP, IDLE]) }, into(directory));
    const rebooted = (pods) => ({ ...state(pods), ...startedAt(599, 'b') });
    const timeline = { 0: rebooted([IDLE]), 603: rebooted([APP, IDLE]) };
    const { said } = await watched(timeline, into(directory, later));
    expect(said).toEqual(['600.5 note kubelet-down', '600.5 note kubelet-up']);
    expect((await replayed(directory)).said).toHaveLength(2);
  });

  it('remembers a loss, and does not report it again', async () => {
    const directory = scratch();
    await watched({ 0: state([APP]), 5: state([BARE_APP], 5) }, into(directory));
    const { said } = await watched({ 0: state([BARE_APP, NEXT], 5) }, into(directory, later));
    expect(said.filter((line) => line.includes('fault'))).toEqual(['601 fault double-allocation next G0']);
  });

  it('refuses the record of another node', async () => {
    const directory = scratch();
    await watched({ 0: { ...state([]), node: 'a' } }, into(directory));
    await expect(watched({ 0: { ...state([]), node: 'b' } }, into(directory, later))).rejects.toThrow('of node a');
  });
});

it('prunes its own files alone, and keeps the state that was current at the cut', async () => {
  const directory = scratch({ 'notes.txt': '', '20200101T000000.000Z.json.gz': '', '.podres-killed.tmp': '' });
  for (const name of readdirSync(directory)) utimesSync(join(directory, name), 0, 0);
  await watched({ [-100]: state([]) }, into(directory, { from: -100, until: -90 }));
  const timeline = { 0: state([]), 10: state([APP]), 20: 'down', 50: state([APP, IDLE]) };
  await watched(timeline, into(directory, {}, 20_000));
  expect(entrySeconds(directory)).toEqual([10, 20, 50]);
  expect(readdirSync(directory).filter((name) => !name.endsWith('.podres.json.gz'))).toEqual([
    '20200101T000000.000Z.json.gz',
    '20260301T120000.000Z-20260301T120100.000Z.watched',
    '20260301T120000.000Z.boot-a.3600000.uptime',
    'notes.txt',
  ]);
});

it('does not guess at a time whose entry it has deleted', async () => {
  const directory = scratch();
  await watched({ 0: state([]), 10: state([APP]) }, into(directory, {}, 30_000));
  expect(entrySeconds(directory)).toEqual([10]);
  await expect(stateAt(`${directory}@${iso(5)}`)).rejects.toThrow('is before the recording');
});

it.each([
  [20, false, 'app,idle', [/has stopped/, /continues from/]],
  [99, true, 'app', [/has stopped/]],
])('tries again while it cannot write from second 5 to %d', async (until, isUnrecorded, pods, told) => {
  const directory = join(scratch(), 'night');
  const watching = watched({ 0: state([APP]), 10: state([APP, IDLE]) }, into(directory));
  const mend = () => {
    rmSync(directory);
    renameSync(`${directory}.away`, directory);
  };
  setTimeout(() => {
    renameSync(directory, `${directory}.away`);
    writeFileSync(directory, '');
  }, 5500);
  if (!isUnrecorded) setTimeout(mend, until * 1000);
  expect(await watching).toMatchObject({
    said: ['10 note pod-added idle'],
    isUnrecorded,
    told: told.map((each) => expect.stringMatching(each)),
  });
  if (isUnrecorded) mend();
  expect(await stateAt(directory)).toEqual({ pods, caveats: [] });
  expect(await stateAt(`${directory}@${iso(15)}`)).toEqual({
    pods: 'app',
    caveats: [expect.stringContaining('seen at')],
  });
});

it('records each of many nodes, and tells their findings in order of time', async () => {
  const directory = scratch();
  const gainsIdle = (name, second) => [name, { 0: state([]), [second]: { ...state([IDLE]), node: name } }];
  await watchFleet([gainsIdle('a', 20), gainsIdle('b', 10)], into(directory));
  const source = recordingSource(`${directory}@${iso(15)}`, readingWith());
  const counts = await Promise.all(source.nodes.map(async ({ reader }) => (await reader.read()).snapshot.pods.length));
  expect([source.extent, counts]).toEqual(['fleet', [0, 1]]);
  expect((await replayed(directory)).findings).toMatchObject([{ node: 'b' }, { node: 'a' }]);
  expect((await replayed(directory, { names: ['a'] })).findings).toMatchObject([{ node: 'a' }]);
});
