// A replay has only the saved polls, and must still find what the live watch found.
import { expect, it } from 'vitest';
import { openRecorder } from '../../../src/workflows/watch/recorder.ts';
import { advanceWatch } from '../../../src/workflows/watch/state.ts';
import { withPodList } from '../../support/analysis.ts';
import { node, pod, RESTARTED, status } from '../../support/nodes.ts';
import { jsonLines, podres, scratch } from '../../support/podres.ts';
import { inspected, NVIDIA, offer, running, uuid, visible } from '../../support/runtime.ts';

it('replays a finding that began by time alone, and ended before the next change', async () => {
  const start = Date.parse(RESTARTED.kubeletStartedAt);
  const listing = node([pod('a')], { ...RESTARTED, ...offer(NVIDIA, uuid('a')) });
  const rejected = [status('a', 'Failed', { uid: 'ua', reason: 'UnexpectedAdmissionError' })];
  let atMs = 5000;
  const look = () => ({
    ...withPodList(running(listing, atMs < 30_000 ? [inspected('a', visible(uuid('a')))] : []), rejected),
    capturedAt: new Date(start + atMs).toISOString(),
  });
  const directory = scratch();
  const environment = { clock: { now: () => start + atMs, monotonic: () => atMs }, env: process.env, notify() {} };
  const recorder = await openRecorder(
    { name: null, first: look() },
    { directory, keepMs: 3_600_000, intervalMs: 1000, boot: () => null },
    { request: { nodes: null, timeoutMs: 1000, waitMs: 0 }, environment },
  );
  const live = [recorder.first];
  recorder.note(recorder.first);
  for (atMs += 1000; atMs < 35_000; atMs += 1000) {
    live.push(advanceWatch(live.at(-1).state, { snapshot: look(), atMs, waitMs: 0 }));
    recorder.note(live.at(-1));
  }
  recorder.close();

  const orphans = (findings) => findings.filter(({ code }) => code === 'orphan-container').map(({ pod }) => pod);
  const { stdout } = await podres(['watch', '--from', directory, '-o', 'jsonl']);
  expect([orphans(live.flatMap(({ findings }) => findings)), orphans(jsonLines(stdout))]).toEqual([['a'], ['a']]);
});
