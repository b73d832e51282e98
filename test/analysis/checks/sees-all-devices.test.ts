import { expect, it } from 'vitest';
import { check, lines } from '../../support/analysis.ts';
import { jsonIn } from '../../support/in-process.ts';
import { node, pod } from '../../support/nodes.ts';
import { brief } from '../../support/podres.ts';
import { granting, holding, inspected, NVIDIA, offer, running, uuid, visible } from '../../support/runtime.ts';

const A = uuid('a');
const NOTE = ['note sees-all-devices a#ua/main'];

it.each([
  ["the plugin's list over the image's", { imageEnv: visible('all').env, ...visible(A) }, A, []],
  ["the plugin's number", visible('0'), '0', []],
  ['all, and privileged', { privileged: true, ...visible(A, 'all') }, A, NOTE],
  ["all over the plugin's list", visible(A, 'all'), A, NOTE],
  ["a number over the plugin's list", visible(A, '1'), A, NOTE],
])('%s', (_, fields, granted, expected) => {
  const snapshot = node([pod('a', holding(NVIDIA, A))], offer(NVIDIA, A));
  const checkpoints = [granting(['a', NVIDIA, [A], [granted]])];
  const result = check(running(snapshot, [inspected('a', fields)], { checkpoints }));
  expect(lines(result).filter((line) => !line.includes('checkpoint-mismatch'))).toEqual(expected);
});

it('notes the pod of a bug report that sets the variable itself', async () => {
  const held = 'GPU-b0f5783d-a9ae-409b-a1c2-d52f8522e670';
  const uid = 'd97269b6-0e0e-4f0c-97e1-e0860016f5d2';
  const answer = inspected('serve-0', { namespace: 'llm', name: 'server', uid, ...visible(held, '1') });
  const command = 'check podresources.json --with kubelet_internal_checkpoint --with -';
  const { findings, status } = await jsonIn('runtime/sees-more-than-held', command, JSON.stringify(answer));
  expect([status, brief(findings)]).toEqual([0, ['note sees-all-devices serve-0']]);
});
