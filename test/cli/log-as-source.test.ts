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

it.each([
  ['a Go slice of structs', 'I0304 10:00:06.000000 4121 kubelet.go:1] "Config" thresholds=[{Signal:a} {Signal:b}]\n'],
  ...['{"code":500,"message":"down"}', '{}', '{ not JSON', '[{]'].map((output) => [
    `a probe that printed ${output}`,
    `I0304 10:00:06.000000 4121 prober.go:1] "Probe failed" output=<\n\t${output}\n >\n`,
  ]),
])('is still a log with %s', async (_, lines) => {
  expect(await runIn('filters', 'check -', lines + REFUSAL)).toEqual(await runIn('filters', 'check -', REFUSAL));
  expect((await runIn('filters', 'check -', lines)).stderr).toMatch(/it is the kubelet's log.*\n.*--with/);
});
