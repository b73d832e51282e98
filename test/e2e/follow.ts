// Runs the commands that podres prints, as they stand, in a shell on the lab's node. It fails at any harm that they do.
import { expect, vi } from 'vitest';
import { adminShell } from './admin-shell.ts';
import { type Lab, NODE } from './lab/lab.ts';
import { PATIENTLY } from './node.ts';

/** `db` for `db-0`, and `web` for `web-64cd94bb85-zcl4t`. */
export const workloadOf = (pod: string) => pod.replace(/(-[b-df-hj-np-tv-z2-9]{5,10}){1,2}$|-\d+$/, '');

export const commandsOf = ({ steps }): string[] => steps.flatMap(({ command }) => command ?? []);

/** The only incident, once it is as expected. `flags` default to the API server and the kubelet's log. */
export function theIncident(lab: Lab, expected: object, flags?: string) {
  return vi.waitFor(async () => {
    const evidence = flags ?? `--kubeconfig ${lab.kubeconfig} --with ${lab.kubeletLog}`;
    const { stdout, stderr } = await adminShell(lab)(`podres check ${evidence} -o json`);
    expect(stdout, stderr).not.toBe('');
    const { incidents } = JSON.parse(stdout);
    expect(incidents).toMatchObject([expected]);
    return incidents[0];
  }, PATIENTLY);
}

interface Expectation {
  /** The workloads whose containers may be ended. Every other has to run on. */
  harmed?: string[];
  /** The workloads that have to run in the end, where those are not the ones that ran before. */
  running?: string[];
  /** The last check finds more, and its steps are followed too. */
  hasSecondRound?: boolean;
  /** Plays what happens on the node while this command runs. */
  during?(command: string): Promise<unknown> | false;
}

/** Gives all the commands that were run. */
export async function follow(lab: Lab, incident, { harmed = [], running, hasSecondRound, during }: Expectation = {}) {
  const run = adminShell(lab);
  const nodeSpec = async () => JSON.parse(await lab.kubectl(['get', 'node', NODE, '-o', 'json'])).spec;
  const everShared = async () => (await lab.sharedDevices()).map(({ device, pods }) => `${device} ${pods}`);
  const workloadsIn = (containers) => containers.map(({ pod }) => workloadOf(pod)).sort();
  const [before, specBefore, sharedBefore] = await Promise.all([lab.containers(), nodeSpec(), everShared()]);

  const done: string[] = [];
  async function execute(commands: string[], lastStatus: number) {
    for (const command of commands) {
      const [{ status, stdout, stderr }] = await Promise.all([run(command), during?.(command)]);
      expect(status, `${command}\n${stdout}${stderr}`).toBe(command === commands.at(-1) ? lastStatus : 0);
      expect(await everShared(), command).toEqual(sharedBefore);
      done.push(command);
    }
  }
  await execute(commandsOf(incident), hasSecondRound ? 1 : 0);
  if (hasSecondRound)
    await execute(JSON.parse((await run(`${done.at(-1)} -o json`)).stdout).incidents.flatMap(commandsOf), 0);
  expect(done.at(-1)).toContain('podres check');

  const after = await vi.waitFor(async () => {
    const now = await lab.containers();
    expect(workloadsIn(now)).toEqual((running ?? workloadsIn(before)).toSorted());
    return now;
  }, PATIENTLY);
  const devices = after.flatMap((container) => container.devices);
  expect([devices, await everShared()]).toEqual([[...new Set(devices)], sharedBefore]);
  const ended = before.filter(({ id }) => !after.some((container) => container.id === id));
  expect(harmed).toEqual(expect.arrayContaining(workloadsIn(ended)));
  expect(await nodeSpec()).toEqual(specBefore);
  expect(await lab.kubectl(['get', 'quota', '-A', '-o', 'name'])).toBe('');
  return done;
}
