import { expect, it } from 'vitest';
import { awaitsApiServer, failedReadsOf } from '../../src/model/api-server.ts';
import { unreadEvidence } from '../../src/model/gap.ts';
import { checkpoint, entry, gpus, node, pod, status } from '../support/nodes.ts';
import { inspected, running } from '../support/runtime.ts';

const STATIC = { uid: 'a'.repeat(32) };
const ONLY_STATIC = node([pod('etcd', {}, STATIC)]);
const RECORDED = { ...ONLY_STATIC, checkpoints: [checkpoint('devices', [entry('u-1', gpus('G0'))])] };
const listing = (isFromKubelet: boolean) => ({ podList: [status('etcd', 'Running', { ...STATIC, isFromKubelet })] });

it.each([
  ['a checkpoint has a pod that the Pods API lacks', { ...RECORDED, ...listing(true) }, true],
  ['the runtime runs one', { ...running(ONLY_STATIC, [inspected('app')]), ...listing(true) }, true],
  ['that one has exited', running(ONLY_STATIC, [inspected('app', { state: 'EXITED' })]), false],
  ['the API server lacks it too', { ...RECORDED, ...listing(false) }, false],
  ['nothing has another pod', { ...ONLY_STATIC, ...listing(true) }, false],
])('where only static pods are listed and %s', (_, snapshot, expected) => {
  expect(awaitsApiServer(snapshot)).toBe(expected);
});

it.each([
  ["only the kubelet's Pods API gave pods", listing(true), 1],
  ['a saved pod list was given', listing(false), 0],
])("counts the API server's failed pod list where %s", (_, pods, count) => {
  const gaps = [unreadEvidence('pods', 'The pod list could not be read.')];
  expect(failedReadsOf({ ...ONLY_STATIC, ...pods, gaps })).toHaveLength(count);
});
