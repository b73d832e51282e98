import { expect, it } from 'vitest';
import { deviceUsersOf } from '../../../../src/analysis/checks/restart-risk/device-users.ts';
import { viewOf } from '../../../../src/view/index.ts';
import { given } from '../../../support/analysis.ts';
import { exited, lives } from '../../../support/lives.ts';
import { gpus, node, pod } from '../../../support/nodes.ts';

it.each([
  ['its own', 'ua', 'restarted'],
  ['those of an earlier pod of its name', 'earlier', 'running'],
])('a running pod, where the restarts are %s', (_, uid, state) => {
  const snapshot = given(node([pod('a', gpus('G0'))]), lives({ a: [{ ...exited(1), attempt: 1, uid }, {}] }));
  expect(deviceUsersOf(viewOf(snapshot))).toMatchObject([{ state }]);
});
