import { expect, it } from 'vitest';
import { check, hintOf, linesOf, messageOf } from '../../support/analysis.ts';
import { claim, claiming, claimingCdi, container, node, pod, podWith } from '../../support/nodes.ts';

const CODE = 'double-allocation';
const two = (first, second = first) => [pod('a', first), pod('b', second)];
const share = (name, shareId) => claiming(name, 'd', { shareId });
const CLAIMED = ['warning a/main dra.example.com pool/d with b/main'];

it.each([
  ['a shared claim', two(claiming('c', 'd')), []],
  ['two claims', two(claiming('c', 'd'), claiming('e', 'd')), CLAIMED],
  [
    'two claims in one pod',
    [podWith('a', [container('x', claiming('c', 'd')), container('y', claiming('e', 'd'))])],
    ['warning a/x dra.example.com pool/d with a/y'],
  ],
  ['two shares', two(share('c', '1'), share('e', '2')), []],
  ['one share twice', two(share('c', '1'), share('e', '1')), CLAIMED],
  ['a share and the whole', two(share('c', '1'), share('e', null)), CLAIMED],
  [
    'a shared claim beside a claim on another device',
    two(claiming('c', 'd'), { claims: [claim('c', 'd'), claim('e', 'f')] }),
    [],
  ],
  [
    'a shared claim beside a claim of another driver',
    two(claiming('c', 'd'), { claims: [claim('c', 'd'), claim('e', 'd', { driver: 'other.io' })] }),
    [],
  ],
  ['one CDI name in two claims', two(claimingCdi('c', 'a.io/gpu=0'), claimingCdi('e', 'a.io/gpu=0')), []],
])('judges %s', (_, pods, expected) => {
  expect(linesOf(CODE, check(node(pods)))).toEqual(expected);
});

it('names both claims', () => {
  const result = check(node(two(claiming('c', 'd'), { claims: [claim('e', 'd'), claim('x', 'y')] })));
  expect(messageOf(CODE, result)).toContain(
    'which ns/b (container main) also holds through another claim (ns/c, ns/e).',
  );
  expect(hintOf(CODE, result)).toMatch(/without share IDs.*status\.allocation/);
});
