// The recorder as a process.

import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { answersOf } from '../../../src/replay/stand-ins.ts';
import { readEntry, recordingIn } from '../../../src/store/recording.ts';
import { standIn } from '../../support/kubelet.ts';
import { deviceCheckpoint, gpus, node, offering, pod } from '../../support/nodes.ts';
import { alarms, jsonLines, podres, podresJson, ROOT, scratch, start, startPodres } from '../../support/podres.ts';
import { lacks } from '../../support/tools.ts';

const CHECKPOINT = 'var/lib/kubelet/device-plugins/kubelet_internal_checkpoint';

it('leaves a history that opens wherever it is killed, and then reports a loss that came meanwhile', async () => {
  const pods = [pod('app', gpus('G0'))];
  let onLook = () => {};
  const files = { [CHECKPOINT]: deviceCheckpoint({ u1: ['G0'] }) };
  const kubelet = await standIn(
    (path, request) => {
      // Each look finds one more pod, and so is followed by a write.
      if (path.endsWith('GetAllocatableResources') && kubelet.calls.at(-2)?.endsWith('/List')) {
        pods.push(pod(`new-${pods.length}`));
        onLook();
      }
      return answersOf(node(pods, offering('G0')))(path, request);
    },
    { files },
  );
  const options = { cwd: scratch() };
  const record = ['watch', '--record', 'night', '--interval', '1ms', '-o', 'jsonl', ...kubelet.flags];
  const moments = fc.tuple(fc.integer({ min: 2, max: 6 }), fc.integer({ min: 0, max: 12 }));
  for (const [looks, afterMs] of fc.sample(fc.noBias(moments), { seed: 1, numRuns: 5 })) {
    const run = startPodres(record, options);
    const last = pods.length + looks;
    onLook = () => void (pods.length === last && setTimeout(() => run.child.kill('SIGKILL'), afterMs));
    expect(await run.done).toMatchObject({ status: null });
    const history = recordingIn(join(options.cwd, 'night'));
    const saved = await Promise.all(history.entries.map((entry) => readEntry(history, entry)));
    expect(saved.at(-1).pods.length).toBeGreaterThanOrEqual(last - 2);
  }
  expect((await podresJson(['list', 'night', '--holding'], options)).pods).toMatchObject([{ name: 'app' }]);

  rmSync(join(kubelet.hostRoot, CHECKPOINT));
  await kubelet.restart(node([pod('app'), ...pods.slice(1)], offering('G0')));
  for (const args of [
    [...record, '--for', '1ms'],
    ['watch', '--from', 'night', '--pod', 'app', '-o', 'jsonl'],
  ]) {
    const { status, stdout } = await podres(args, options);
    expect([status, alarms(jsonLines(stdout))]).toEqual([1, ['fault allocation-lost app G0']]);
  }
  expect((await podres(['devices', '--from', 'night'], options)).stderr).toMatch(/kubelet lost .*G0 of ns\/app/);
});

it('refuses a second recorder, but goes on after one that was killed', async () => {
  const kubelet = await standIn(node([pod('app')]));
  const directory = scratch();
  const record = ['watch', '--record', directory, ...kubelet.flags];
  const first = startPodres(record);
  await expect.poll(() => recordingIn(directory).entries, { timeout: 30_000 }).toHaveLength(1);
  const { entries } = recordingIn(directory);
  expect(await podres([...record, '--for', '1ms'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('another podres is recording'),
  });
  first.child.kill('SIGKILL');
  await first.done;
  expect(await podres([...record, '--for', '1ms'])).toMatchObject({ status: 0 });
  expect(recordingIn(directory).entries).toEqual([...entries, expect.any(String)]);
});

it.each([
  [['--keep', '1h'], 'Add --record'],
  [['--record', 'night', '--keep', '30'], 'with its unit'],
  [['--record', 'night', '--keep', '0.5'], 'with its unit'],
  [['--record', 'file'], 'cannot record in file'],
  [['--from', '.'], 'there is no recording in .'],
])('refuses watch %s', async (flags, message) => {
  expect(await podres(['watch', ...flags], { cwd: scratch({ file: '' }) })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
});

const UNIT = readFileSync(join(ROOT, 'docs/podres-record.service'), 'utf8');

it.skipIf(lacks('systemd-analyze'))('has a unit in which systemd finds no fault', async () => {
  const cwd = scratch({ 'podres-record.service': UNIT.replace('/usr/local/bin/podres', process.execPath) });
  const verify = start('systemd-analyze', ['verify', './podres-record.service'], { cwd });
  const { status, stdout, stderr } = await verify.done;
  // An unknown key is only a warning, and the machine's own units may have some.
  expect([status, stdout + stderr]).toEqual([0, expect.not.stringContaining('podres-record')]);
});

it('has a unit whose command records', async () => {
  const kubelet = await standIn(node([pod('app')]));
  const directory = scratch();
  const args = /^ExecStart=\S+ (.*)/m.exec(UNIT)[1].replace('/var/lib/podres', directory).split(' ');
  expect(await podres([...args, '--for', '1ms', ...kubelet.flags])).toMatchObject({ status: 0 });
  expect(recordingIn(directory).entries).toHaveLength(1);
});
