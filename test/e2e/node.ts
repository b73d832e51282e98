// What the tests on real kubelets share.
import { afterAll, beforeAll, beforeEach, expect } from 'vitest';
import { podres, podresJson, type RunOptions, scratch, startPodres } from '../support/podres.ts';
import { type Lab, type LabOptions, startLab } from './lab/lab.ts';

export const AN_HOUR_MS = 3_600_000;
export const PATIENTLY = { timeout: 60_000, interval: 250 };

/** One lab for the enclosing `describe`. Each test gets a node as new and an empty working directory. */
export function useNode(version: string, options?: LabOptions) {
  const here = (args: string[]) => [...args, '--host-root', node.lab.hostRoot];
  const node = {
    lab: undefined as unknown as Lab,
    cwd: '',
    run: (args: string[], more?: RunOptions) => podres(here(args), { cwd: node.cwd, ...more }),
    json: (args: string[], more?: RunOptions) => podresJson(here(args), { cwd: node.cwd, ...more }),
    start: (args: string[]) => startPodres(here(args), { cwd: node.cwd }),

    async withPodList(args: string[]) {
      return node.json([...args, '--with', '-'], { input: JSON.stringify(await node.lab.pods()) });
    },

    /** With the API server, as a user who can only read, and with the kubelet's log. */
    withAllEvidence(args: string[], kubeconfig = node.lab.readerKubeconfig) {
      const { kubeletLog, kubectlDir } = node.lab;
      const env = { PATH: `${kubectlDir}:${process.env.PATH}` };
      return node.json([...args, '--kubeconfig', kubeconfig, '--with', kubeletLog], { env });
    },

    async snapshot(name: string) {
      const { status, stderr } = await node.run(['snapshot', name]);
      expect(status, stderr).toBe(0);
    },

    /** The device IDs that podres lists for a pod, which must be those that the runtime gave it. */
    async expectListedAsGiven(pod: string, api = 'auto') {
      const { pods } = await node.json(['list', '--pod', pod, '--api', api]);
      const { devices } = await node.lab.given(pod);
      expect(devices).not.toEqual([]);
      expect(pods[0].containers[0].devices.map(({ id }) => id).sort()).toEqual(devices);
      return devices;
    },
  };
  let isUsed = false;
  beforeAll(async () => {
    node.lab = await startLab(version, options);
  });
  beforeEach(async () => {
    node.cwd = scratch();
    if (isUsed) await node.lab.reset(options?.reset);
    isUsed = true;
  });
  afterAll(() => node.lab?.stop());
  return node;
}
