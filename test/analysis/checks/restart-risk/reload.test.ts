import { expect, it } from 'vitest';
import { check, given, linesOf } from '../../../support/analysis.ts';
import { lives } from '../../../support/lives.ts';
import { node, pod } from '../../../support/nodes.ts';
import { AMD, holding, NVIDIA, uuid } from '../../../support/runtime.ts';

const ID = uuid('a');
const HOLDER = node([pod('a', holding(NVIDIA, ID))]);
const BY_HOOK = { deviceNodes: [], deviceNames: [ID], isPrivileged: false, specNodes: [], usesSystemdCgroup: true };
const running = (fields, snapshot = HOLDER) => given(snapshot, lives({ a: [{ given: { ...BY_HOOK, ...fields } }] }));

it.each([
  ['has its GPU by the hook alone', running({}), [`warning a#ua/main ${NVIDIA} ${ID}`], false],
  ['has the device node in its spec', running({ specNodes: ['/dev/nvidia0'] }), [], false],
  ['is privileged', running({ isPrivileged: true, specNodes: null }), [], false],
  ['is under cgroupfs', running({ usesSystemdCgroup: false }), [], false],
  ["has another vendor's GPU", running({ deviceNames: [] }, node([pod('a', holding(AMD, 'x'))])), [], false],
  ['has an unknown cgroup driver', running({ usesSystemdCgroup: null }), [], true],
  ['has no spec', running({ specNodes: null }), [], true],
  ['was not inspected', HOLDER, [], true],
])('before a reload, a container that %s', (_, snapshot, risks, hasGap) => {
  const result = check(snapshot, [], 'reload');
  expect(linesOf('restart-risk', result)).toEqual(risks);
  expect(result.gaps.some(({ skipped }) => skipped.includes('restart-risk'))).toBe(hasGap);
});
