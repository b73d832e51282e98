// Changes, kills, reboots and clock steps, played on a recorder.

import { cpSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { recordingSource } from '../../../src/collect/recording.ts';
import { recordingIn } from '../../../src/store/recording.ts';
import { node, pod } from '../../support/nodes.ts';
import { scratch } from '../../support/podres.ts';
import { startedAt, T0 } from '../../support/timeline.ts';
import { watched } from '../../support/watch.ts';

/** In seconds, as all times here. The small ones make the clock show a watched time twice. */
const clockError = fc.constantFrom(0, 0, 0, 7, -7, 20, -20, 3600, -3600, 30 * 86_400, -30 * 86_400);
const run = fc.record({
  pause: fc.constantFrom(2, 5, 40),
  length: fc.integer({ min: 2, max: 14 }),
  errors: fc.array(clockError, { minLength: 1, maxLength: 3 }),
  isKilled: fc.boolean(),
});
const story = fc.record({
  boots: fc.array(fc.array(run, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 2 }),
  changes: fc.uniqueArray(fc.noBias(fc.integer({ min: 1, max: 120 })), { minLength: 25, maxLength: 35 }),
  keep: fc.constantFrom(5, 15, 30, 3600),
});

/** Only when a clock is put right can anyone tell that it was wrong. */
const PUT_RIGHT = { pause: 2, length: 3, errors: [0], isKilled: false };

/** How many pods the record gives for that time, or null if it says that it cannot know. */
async function lookUp(directory: string, second: number, now: number) {
  const environment = { env: {}, clock: { now: () => T0 + now * 1000 }, notify: () => {} };
  const source = recordingSource(`${directory}@${new Date(T0 + second * 1000).toISOString()}`, {
    request: { api: null },
    environment,
  });
  try {
    const { snapshot } = await source.nodes[0].reader.read();
    return snapshot.gaps.length > 0 ? null : snapshot.pods.length;
  } catch (error) {
    expect(error.message).toContain('is before the record');
    return null;
  }
}

async function play({ boots, changes, keep }, totals) {
  const podsAt = (second: number) => changes.filter((change) => change <= second).length;
  const nodeAt = (second: number) =>
    node(
      Array.from({ length: podsAt(second) }, (_, index) => pod(`p${index}`)),
      startedAt(-365 * 86_400),
    );
  const timeline = Object.fromEntries([0, ...changes].map((second) => [second, nodeAt(second)]));
  const savedAt = new Map<string, number>();
  const polls: { second: number; shown: number }[] = [];
  const deletedAges: number[] = [];
  let [directory, now] = [scratch(), 0];
  const inspect = (second: number) => {
    const { entries } = recordingIn(directory);
    for (const entry of entries) if (!savedAt.has(entry)) savedAt.set(entry, second);
    for (const [entry, at] of savedAt)
      if (!entries.includes(entry) && savedAt.delete(entry)) deletedAges.push(second - at);
  };

  for (const [index, runs] of boots.entries()) {
    const boot = { id: `b${index}`, at: now + 1 };
    for (const { pause, length, errors, isKilled } of [...runs, PUT_RIGHT]) {
      const [from, until] = [now + pause, now + pause + length];
      const errorAt = (second: number) =>
        second < from ? 0 : errors[Math.floor(((second - from) * errors.length) / (length + 1))];
      const seconds = Array.from({ length: length + 1 }, (_, index) => from + index);
      const steps = Object.fromEntries(seconds.map((second) => [second, errorAt(second) - errorAt(second - 1)]));
      let lastPoll = now;
      const onPoll = (second: number) => {
        inspect(lastPoll);
        // What a kill leaves is the directory as it is at that moment.
        if (isKilled && second === until && lastPoll < until) {
          const copy = scratch();
          cpSync(directory, copy, { recursive: true });
          directory = copy;
        }
        lastPoll = second;
      };
      await watched(timeline, {
        from,
        until,
        steps,
        boot,
        onPoll,
        plan: { recording: { directory, keepMs: keep * 1000 } },
      });
      polls.push(...seconds.map((second) => ({ second, shown: second + errorAt(second) })));
      inspect(until);
      now = until;
    }
  }

  expect(deletedAges.filter((age) => age < keep)).toEqual([]);
  totals.deleted += deletedAges.length;
  for (const second of new Set(polls.flatMap(({ second, shown }) => [second, second + 1, shown]))) {
    const pods = await lookUp(directory, second, now);
    if (pods !== null) expect([second, pods]).toEqual([second, second <= now && second >= 0 ? podsAt(second) : null]);
    totals[pods === null ? 'unknown' : 'right']++;
  }
}

it('answers every look-up rightly or says that it cannot know, and deletes nothing within --keep', async () => {
  const totals = { right: 0, unknown: 0, deleted: 0 };
  await fc.assert(
    fc.asyncProperty(story, (each) => play(each, totals)),
    { seed: 1, numRuns: 20 },
  );
  expect(Math.min(...Object.values(totals))).toBeGreaterThan(50);
});
