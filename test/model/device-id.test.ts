import { expect, it } from 'vitest';
import { deviceIdMatcher } from '../../src/model/device-id.ts';

it.each([
  ['gpu-56539', 'GPU-56539fa6-a4ca-44eb-bd5d-fbb8278ed996::1', true],
  ['56539FA6', 'GPU-56539fa6-a4ca-44eb-bd5d-fbb8278ed996', true],
  ['GPU-x::1', 'GPU-x::10', false],
  ['GPU-x', 'GPU-x::10', true],
  ['nvidia1', 'nvidia10', false],
  ['nvidia1', 'nvidia1/gi4/vgpu0', true],
  ['GPU-1', 'GPU-10', false],
  ['3B:02.1', '0000:3b:02.1', true],
  ['00000000:3B:02.1', '0000:3b:02.1', true],
  ['0001:3b:02.1', '0000:3b:02.1', false],
])('the ID %s matches %s: %s', (query, id, expected) => {
  expect(deviceIdMatcher(query)(id)).toBe(expected);
});
