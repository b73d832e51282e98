import { expect, it } from 'vitest';
import { runIn } from '../support/in-process.ts';

const REFUSAL =
  'E0304 10:00:07.118000 4121 cpu_manager.go:232] "Could not initialize checkpoint manager, please drain node and remove policy state file" err="could not restore state from checkpoint: checkpoint is corrupted, please delete the CPU manager checkpoint file"\n';

it('check tells why the kubelet does not start', async () => {
  const { status, stdout } = await runIn('filters', 'check -', REFUSAL);
  expect(stdout).toContain('FAULT: the kubelet will not start');
  expect(status).toBe(1);
});

it.each(['list -', 'get a -', 'devices --from -'])('%s does not take it for a node without pods', async (command) => {
  const { status, stderr } = await runIn('filters', command, REFUSAL);
  expect(stderr).toContain("the source is the kubelet's log, which does not say who holds what");
  expect(status).toBe(2);
});
