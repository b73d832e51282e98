import { readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { podres, scratch } from '../support/podres.ts';

it('proves a double allocation with check alone, then shows the diff, and leaves nothing behind', async () => {
  const TMPDIR = scratch();
  const { status, stdout } = await podres(['demo'], { env: { TMPDIR } });
  expect([status, readdirSync(TMPDIR)]).toEqual([0, []]);
  const [, checked, compared] = stdout.split(/\$ podres (?:check|diff before)\n/);
  expect(checked).toMatch(/double-allocation\s+ml\/train-0 .* and ml\/notebook .* nvidia1\./);
  for (const text of ['allocation-lost', 'pod-added', 'The kubelet restarted']) expect(compared).toContain(text);
  expect(stdout).not.toContain(TMPDIR);
});
