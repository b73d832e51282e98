import { expect, it } from 'vitest';
import { readInspectOutput } from '../../src/evidence/runtime/runtime.ts';
import { viewOf } from '../../src/view/node-view.ts';
import { filtered, given } from '../support/analysis.ts';
import { checkpoint, entry, node, pod } from '../support/nodes.ts';
import { holding, inspected, NVIDIA, offer, running, uuid, visible } from '../support/runtime.ts';

const A = uuid('a');
const HELD = holding(NVIDIA, A);
const listing = (listed, fields = {}) => node([listed], { ...offer(NVIDIA, A), ...fields });
const runs = (name) => [inspected('a', { name, ...visible(A) })];
const recording = (...entries) => ({ checkpoints: [checkpoint('devices', entries)] });
const FINISHED = listing(pod('a', {}, { phase: 'Failed' }));
const IDLE = listing(pod('a'));

it.each([
  ['List has it', running(listing(pod('a', HELD)), runs('main')), ['recorded']],
  ['List lacks it', running(IDLE, runs('main')), ['forgotten']],
  ['only the checkpoint has it', running(IDLE, runs('main'), recording(entry('ua', HELD))), ['forgotten']],
  ['List lacks the container', running(IDLE, runs('side')), ['unknown']],
  [
    'the checkpoint has that container',
    running(IDLE, runs('side'), recording(entry('ua', { name: 'side', ...HELD }))),
    ['recorded'],
  ],
  ['the checkpoint lacks it too', running(IDLE, runs('side'), recording()), ['forgotten']],
  ['a filtered checkpoint lacks it', filtered(running(IDLE, runs('side'), recording()), { pod: 'a' }), ['unknown']],
  ['List lacks the pod', running(listing(pod('b')), runs('main')), ['orphaned']],
  ['an unsettled List lacks the pod', running(listing(pod('b'), { settled: false }), runs('main')), ['unknown']],
  ['the pod has finished', running(FINISHED, runs('main')), ['ending']],
  [
    'the pod has finished since the answer was saved',
    given(FINISHED, { runtime: readInspectOutput(runs('main')) }),
    [],
  ],
])('judges a device in a container where %s', (_, snapshot, expected) => {
  expect(viewOf(snapshot).given.map(({ state: record }) => record)).toEqual(expected);
});
