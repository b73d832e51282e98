import { expect, it } from 'vitest';
import { newGap } from '../../../src/model/gap.ts';
import { sourceGaps, unreportedGaps } from '../../../src/view/source-gaps.ts';
import { filtered, fromCheckpoints, withCheckpoints, withPodList } from '../../support/analysis.ts';
import { ALPHA_API, checkpoint, entry, gpus, node, pod, status } from '../../support/nodes.ts';

const sentences = (gaps) => gaps.map(({ code, message }) => `${code}: ${message}`);
const RECORDED = checkpoint('devices', [entry('u', gpus('G0'))]);

it.each([
  ['a settled List', node([pod('a')], { settled: true })],
  ['a List with checkpoints', withCheckpoints(node([pod('a', gpus('G0'))]), [RECORDED])],
  ['a source without List or checkpoints', node([], { apis: [] })],
  ['a nameless pod beside a pod list', node([entry('u', gpus('G0'))], { podList: [] })],
])('has no doubt about %s', (_, snapshot) => {
  expect(sourceGaps(snapshot, 'AFTER')).toEqual([]);
});

it.each([
  [node([], { gaps: [newGap('saved-caveat', 'As saved.')] }), 'saved-caveat: As saved.'],
  [node([], { settled: false }), 'unsettled: AFTER was taken while the kubelet was still starting'],
  [filtered(node([pod('a')]), { pod: 'a' }), 'filtered: AFTER covers only --pod a:'],
  [fromCheckpoints(RECORDED), 'cannot-tell: AFTER comes from checkpoints'],
  [withCheckpoints(node([]), [RECORDED]), 'no-api-server: The kubelet lists no pod'],
  [
    withPodList(node([pod('a'), pod('b')]), [status('a', 'Running')]),
    'pods-unidentified: In AFTER, the kubelet lists pods that are not in the pod list, so their status is unknown: ns/b.',
  ],
])('says what a source leaves open (%#)', (snapshot, beginning) => {
  expect(sentences(sourceGaps(snapshot, 'AFTER'))).toEqual([expect.stringContaining(beginning)]);
});

it.each([
  ['v1', {}, null],
  ['v1alpha1', ALPHA_API, 'CPUs, memory and DRA claims'],
  ['a source without devices', { reports: ['cpus', 'memory', 'claims'] }, 'devices'],
])('names what %s cannot report', (_, fields, kinds) => {
  expect(sentences(unreportedGaps(node([], fields)))).toEqual(
    kinds ? [`not-reported: Not checked, because the source cannot report them: ${kinds}.`] : [],
  );
});
