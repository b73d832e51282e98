import { readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { podres, scratch } from '../support/podres.ts';

it('proves a double allocation with check alone, shows the node repaired, and leaves nothing behind', async () => {
  const TMPDIR = scratch();
  const { status, stdout } = await podres(['demo'], { env: { TMPDIR } });
  expect([status, readdirSync(TMPDIR)]).toEqual([0, []]);
  const [, broken, repaired, compared] = stdout.split(/\$ podres (?:check|diff before) --with cluster.json\n/);
  expect(broken).toMatch(/^FAULT gpu-7: 2 pods share a GPU[^$]*kubectl delete pod -n ml train-0/m);
  expect(repaired).toMatch(/^OK gpu-7: /);
  expect(compared).toMatch(
    /^CHANGED gpu-7: 1 pod added, 1 recreated; none harmed. The kubelet restarted.\n.*\n\+ +ml\/notebook.*\n~ +ml\/train-0/s,
  );
  expect(stdout).not.toContain(TMPDIR);
});
