import { expect, it } from 'vitest';
import { listingGaps, startupGaps } from '../../../src/workflows/listing.ts';
import { withPodList } from '../../support/analysis.ts';
import { withAsker } from '../../support/dra.ts';
import {
  asking,
  claiming,
  container,
  entry,
  FIRST,
  gpus,
  node,
  offering,
  pod,
  podWith,
  status,
} from '../../support/nodes.ts';

const sentences = (gaps) => gaps.map(({ code, message }) => `${code}: ${message}`);
const young = (age) => [`unsettled: The kubelet started ${age} ago, and may not list every pod yet.`];

it.each([
  ['2026-03-01T10:00:05Z', young('5s')],
  ['2026-03-01T09:59:00Z', young('0ms')],
  ['2026-03-01T10:00:30Z', []],
  [null, []],
])('doubts a young kubelet, or not, at %s', (capturedAt, expected) => {
  expect(sentences(startupGaps(node([], { ...FIRST, capturedAt })))).toEqual(expected);
});

const askingOne = (listed) => withPodList(node([listed], offering('G0')), [status('a', 'Running', asking(1))]);
const repeating = claiming('c', 'gpu-0', { repeats: 500 });

it.each([
  ['a plain List', node([pod('a', gpus('G0'))]), []],
  ['a request that is met', askingOne(pod('a', gpus('G0'))), []],
  ['a request that is not', askingOne(pod('a')), [/^cannot-tell: ns\/a .* See `podres check`\.$/]],
  [
    'a claim that is not listed',
    withAsker(node([pod('a'), pod('b', claiming('d', 'gpu-1'))]), 'c'),
    [/^pods-unidentified: .*ns\/b/, /^cannot-tell: ns\/a .*claim/],
  ],
  [
    'a claim that is full of repeats',
    node([pod('idle'), podWith('a', [container('log'), container('main', repeating)])]),
    [/^cannot-tell: .*500.* See `podres check`\.$/],
  ],
  [
    'two requests that are not met',
    withPodList(node([pod('a'), pod('b')], offering('G0')), [
      status('a', 'Running', asking(1)),
      status('b', 'Running', asking(1)),
    ]),
    [/^cannot-tell: ns\/a .* for this and 1 more\.$/],
  ],
  ['an unsettled kubelet', node([], { settled: false }), [/^unsettled: The source was taken/]],
  ['a pod without a name', node([pod('a'), entry('u', gpus('G0'))]), [/^pods-unidentified: Some pods have only a UID/]],
])('says where a table would mislead, for %s', (_, snapshot, expected) => {
  expect(sentences(listingGaps(snapshot))).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});
