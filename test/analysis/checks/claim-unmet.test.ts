import { expect, it } from 'vitest';
import { check, hasCaveat, lines, withPodList } from '../../support/analysis.ts';
import { claiming, node, pod, specs, status } from '../../support/nodes.ts';

const idle = node([pod('a')]);
const asked = (snapshot, spec) => check(withPodList(snapshot, [status('a', 'Running', spec)]));

it.each([
  ['List shows none', idle, { claims: ['c'] }, true],
  ['List shows it', node([pod('a', claiming('c', 'd'))]), { claims: ['c'] }, false],
  ['the container is waiting', idle, { claims: ['c'], state: 'waiting' }, false],
  ['none is asked for', idle, {}, false],
])('has at most a caveat for a DRA claim when %s', (_, snapshot, spec, expected) => {
  const result = asked(snapshot, specs(spec));
  expect([lines(result), hasCaveat(result)]).toEqual([[], expected]);
});
