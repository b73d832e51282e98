import { expect, it } from 'vitest';
import { awaitsApiServer } from '../../src/model/api-server.ts';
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
