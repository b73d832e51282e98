// Waiting for a kubelet, `diff --run` and `watch`.
import { existsSync, readdirSync, readFileSync, utimesSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { answersOf } from '../../src/replay/stand-ins.ts';
import { lookByLook, standIn } from '../support/kubelet.ts';
import { deviceCheckpoint, gpus, node, offering, pod } from '../support/nodes.ts';
import { brief, jsonLines, podres, podresJson, scratch, startPodres } from '../support/podres.ts';

const STATIC = pod('static');
const WHOLE = node([STATIC, pod('app', gpus('G0'))], offering('G0', 'G1'));
const EMPTY = node([], offering());
const STATIC_ONLY = node([STATIC], offering());
const LOST = node([STATIC, pod('app')], offering('G0', 'G1'));
const CHECKPOINT = 'var/lib/kubelet/device-plugins/kubelet_internal_checkpoint';
const STATIC_LOGS = { [`var/log/pods/ns_static_${'a'.repeat(32)}/x`]: '' };

const savedBefore = () => ({ cwd: scratch({ 'before.json': WHOLE }) });

describe('a young kubelet', () => {
  it.each([
    ['its device checkpoint', { [CHECKPOINT]: deviceCheckpoint({ u1: ['G0'] }) }],
    [
      'its device checkpoint of before 1.20',
      { [CHECKPOINT]: JSON.stringify(deviceCheckpoint({ u1: ['G0'] })).replace('{"-1":["G0"]}', '["G0"]') },
    ],
    ['its log directories', { ...STATIC_LOGS, 'var/log/pods/ns_app_u1/x': '' }],
  ])('is waited for on the word of %s', async (_, files) => {
    const staticOnly = { ...WHOLE, pods: [STATIC] };
    const kubelet = await standIn(lookByLook(staticOnly, staticOnly, staticOnly, WHOLE), { young: true, files });
    const { stdout } = await podres(['snapshot', '-', ...kubelet.flags]);
    expect(JSON.parse(stdout)).toMatchObject({ settled: true, pods: [{ name: 'app' }, { name: 'static' }] });
  });

  it('is asked after three seconds, also by a shorter wait', async () => {
    const kubelet = await standIn(WHOLE, { young: true });
    const { status, stdout } = await podres(['wait', 'pods=3', '--wait', '1s', ...kubelet.flags]);
    expect([status, stdout]).toEqual([1, expect.stringContaining('Timed out')]);
  });

  it('that never lists a pod gives status 2, and a snapshot that every later diff doubts', async () => {
    const kubelet = await standIn(EMPTY, { young: true, files: { [CHECKPOINT]: deviceCheckpoint({ u1: ['G0'] }) } });
    const options = savedBefore();
    const saved = await podres(['snapshot', 'after', '--wait', '3s', ...kubelet.flags], options);
    expect(saved).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/still lists no pod; missing: 1 pod \(uid:u1\)/),
    });
    expect(JSON.parse(readFileSync(`${options.cwd}/after.json`, 'utf8')).settled).toBe(false);
    expect((await podresJson(['diff', 'before', 'after'], options)).caveats).toContainEqual(
      expect.stringContaining('while the kubelet was still starting'),
    );
  });

  it('is answered for at once by list and with --wait 0', async () => {
    const kubelet = await standIn(EMPTY, { young: true });
    expect(await podresJson(['list', ...kubelet.flags])).toMatchObject({
      settled: null,
      stderr: expect.stringContaining('may not list every pod'),
    });
    expect(JSON.parse((await podres(['snapshot', '-', '--wait', '0', ...kubelet.flags])).stdout).settled).toBeNull();
  });
});

it('answers at once for an old kubelet, with one look', async () => {
  const kubelet = await standIn(STATIC_ONLY);
  expect(await podresJson(['diff', 'before', ...kubelet.flags], savedBefore())).toMatchObject({
    status: 1,
    stderr: '',
  });
  expect(kubelet.calls).toHaveLength(3);
});

it('names the API server as the likely cause when only static pods are left', async () => {
  const kubelet = await standIn(STATIC_ONLY, { files: STATIC_LOGS });
  const { caveats } = await podresJson(['diff', 'before', ...kubelet.flags], savedBefore());
  expect(caveats).toContainEqual(expect.stringMatching(/only static pods.*API server/));
});

it('waits for a kubelet that is down, and says so when it stays down', async () => {
  const kubelet = await standIn(WHOLE);
  kubelet.stop();
  expect(await podres(['check', '--wait', '600ms', ...kubelet.flags])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('after waiting 600ms'),
  });
  const run = startPodres(['diff', 'before', ...kubelet.flags], savedBefore());
  await run.saw('does not answer');
  await kubelet.restart();
  expect(await run.done).toMatchObject({ status: 0 });
});

it('does not join the answers of two kubelets, though the new socket has the old inode', async () => {
  const kubelet = await standIn((path, request) => {
    utimesSync(kubelet.socket, new Date(), new Date());
    return answersOf(WHOLE)(path, request);
  });
  expect(await podres(['list', ...kubelet.flags])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('restarted while it was being read'),
  });
});

describe('diff --run', () => {
  const keptIn = (stderr: string) => JSON.parse(readFileSync(/kept in (\S+)/.exec(stderr)?.[1] ?? '', 'utf8'));

  it("keeps the command's output out of the report, and leaves no file when all is well", async () => {
    const kubelet = await standIn(WHOLE);
    const cwd = scratch();
    const restart = `echo $((6 * 7)); touch ${kubelet.socket}`;
    const { status, findings, stderr } = await podresJson(['diff', '--run', restart, ...kubelet.flags], {
      cwd,
    });
    expect([status, findings, readdirSync(cwd)]).toEqual([0, [], []]);
    expect(stderr).toContain('42');
  });

  it('keeps "before" after a warning, and suggests it for the next diff', async () => {
    const kubelet = await standIn(lookByLook(WHOLE, node([STATIC, pod('app', gpus('G0'))], offering('G0'))));
    const restart = `touch ${kubelet.socket}`;
    const { status, stdout, stderr } = await podres(['diff', '--run', restart, '-o', 'wide', ...kubelet.flags], {
      cwd: scratch(),
    });
    expect([status, keptIn(stderr).pods.length]).toEqual([1, 2]);
    expect(stdout).toMatch(/\| podres diff \S+podres-before-\S+ /);
  });

  it('keeps "before" while the restart may be yet to come', async () => {
    const kubelet = await standIn(WHOLE);
    const { status, stderr } = await podres(['diff', '--run', 'true', ...kubelet.flags], { cwd: scratch() });
    expect([status, keptIn(stderr).pods.length]).toEqual([0, 2]);
  });

  it('keeps "before" when the command fails', async () => {
    const kubelet = await standIn(WHOLE);
    const { status, stderr } = await podres(['diff', '--run', 'exit 3', ...kubelet.flags], { cwd: scratch() });
    expect([status, keptIn(stderr).pods.length]).toEqual([2, 2]);
    expect(stderr).toContain('failed with status 3');
  });

  it('keeps "before" when the wait runs out', async () => {
    const kubelet = await standIn(WHOLE);
    const { status, stderr } = await podres(
      ['diff', '--run', `rm ${kubelet.socket}`, '--wait', '1s', ...kubelet.flags],
      { cwd: scratch() },
    );
    expect([status, keptIn(stderr).pods.length]).toEqual([2, 2]);
  });

  it.each([
    ['the command', () => 'echo "started"ok; exec sleep 600', 'startedok'],
    ['the wait', (socket: string) => `rm ${socket}`, 'Waiting for'],
  ])('keeps "before" at Ctrl-C during %s', async (_, command, sign) => {
    const kubelet = await standIn(WHOLE);
    const run = startPodres(['diff', '--run', command(kubelet.socket), '--wait', '1h', ...kubelet.flags], {
      cwd: scratch(),
    });
    await run.saw(sign);
    run.child.kill('SIGINT');
    const { status, stderr } = await run.done;
    expect([status, keptIn(stderr).pods.length]).toEqual([2, 2]);
  });

  it('does not run the command without a "before"', async () => {
    const cwd = scratch();
    expect(await podres(['diff', '--run', 'touch ran'], { cwd })).toMatchObject({ status: 2 });
    expect(existsSync(`${cwd}/ran`)).toBe(false);
  });
});

describe('watch', () => {
  it('follows a restart to the loss and the double allocation, and sums up at Ctrl-C', async () => {
    const kubelet = await standIn(WHOLE);
    const run = startPodres(['watch', '--interval', '50ms', '-o', 'jsonl', ...kubelet.flags]);
    await run.saw('Watching 2 pods');
    kubelet.stop();
    await run.saw('kubelet-down');
    await kubelet.restart(lookByLook(EMPTY, EMPTY, STATIC_ONLY, LOST));
    await run.saw('allocation-lost');
    kubelet.answer(node([...LOST.pods, pod('second', gpus('G0'))], offering('G0', 'G1')));
    await run.saw('allocation-gained');
    run.child.kill('SIGINT');

    const { status, stdout, stderr } = await run.done;
    expect(brief(jsonLines(stdout))).toEqual([
      'note kubelet-down',
      'note kubelet-up',
      'fault allocation-lost app G0',
      'fault double-allocation second G0',
      'note pod-added second',
      'note allocation-gained second G0',
    ]);
    expect(jsonLines(stdout)[0].time).toMatch(/^\d{4}-.*Z$/);
    expect([status, stderr]).toEqual([1, expect.stringContaining('2 faults, 4 notes')]);
  });

  it('reports at Ctrl-C what happened since the last poll', async () => {
    const kubelet = await standIn(WHOLE);
    const run = startPodres(['watch', '--interval', '1h', '-o', 'jsonl', ...kubelet.flags]);
    await run.saw('Watching');
    kubelet.answer(LOST);
    run.child.kill('SIGINT');
    const { status, stdout } = await run.done;
    expect([status, brief(jsonLines(stdout))]).toEqual([0, ['note allocation-released app G0']]);
  });

  it('says so when it ends before a restart was compared', async () => {
    const kubelet = await standIn(WHOLE);
    const run = startPodres(['watch', '--interval', '1h', ...kubelet.flags]);
    await run.saw('Watching');
    await kubelet.restart(EMPTY);
    run.child.kill('SIGINT');
    expect((await run.done).stderr).toContain('It may have lost allocations');
  });

  it('ends at Ctrl-C though the kubelet hangs', async () => {
    const kubelet = await standIn(WHOLE);
    const run = startPodres(['watch', '--interval', '50ms', '--timeout', '1h', ...kubelet.flags]);
    await run.saw('Watching');
    await new Promise<void>((asked) => kubelet.answer(() => new Promise(() => asked())));
    run.child.kill('SIGINT');
    expect(await run.done).toMatchObject({ status: 0, stderr: expect.stringContaining('not fully recovered') });
  });

  it('counts what the filters and --ignore leave out', async () => {
    const kubelet = await standIn(lookByLook(WHOLE, { ...WHOLE, pods: [...WHOLE.pods, pod('extra', gpus('G1'))] }));
    const flags = ['--for', '1ms', '--pod', 'app', '--ignore', 'pod-added'];
    expect(await podres(['watch', ...flags, ...kubelet.flags])).toMatchObject({
      status: 0,
      stdout: '',
      stderr: expect.stringContaining('The filters hid 1 note.\n--ignore left out 1 note.'),
    });
  });

  it('is quiet on a quiet node, and ends after --for', async () => {
    const kubelet = await standIn(WHOLE);
    const result = await podres(['watch', '--for', '300ms', '--interval', '50ms', ...kubelet.flags]);
    expect(result).toMatchObject({ status: 0, stdout: '' });
    expect(result.stderr).toMatch(/^Not checked: .*\nWatching 2 pods.*\n.*no findings in what was read.\n$/);
  });
});
