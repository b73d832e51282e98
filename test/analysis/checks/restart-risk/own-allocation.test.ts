// Snapshots from just before restarts in which real kubelets rejected these pods.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { readSnapshot } from '../../../../src/store/snapshot-file.ts';
import { check } from '../../../support/analysis.ts';
import { FIXTURES } from '../../../support/podres.ts';

function atRisk(name: string, change: (snapshot) => unknown, event = 'restart') {
  const snapshot = readSnapshot(JSON.parse(readFileSync(`${FIXTURES}/cases/${name}/before.json`, 'utf8')));
  change(snapshot);
  return check(snapshot, [], event).findings.flatMap(({ pod, cause }) => (cause === 'own-allocation' ? pod : []));
}

const withVersion = (version: string) => (snapshot) => {
  snapshot.evidence.node[0].kubeletVersion = version;
  delete snapshot.evidence.log;
};

const withAnotherCpu =
  (isShared: boolean) =>
  ({ allocatable, checkpoints }) => {
    allocatable.cpuIds.push(8);
    if (isShared) checkpoints.find(({ kind }) => kind === 'cpus').sharedCpuIds.push(8);
  };

it.each([
  ['as it was', () => {}, ['db-a1']],
  ['without full-pcpus-only', ({ evidence }) => Object.assign(evidence.config, { cpuOptions: {} }), []],
  ['with as many CPUs free as it holds', withAnotherCpu(true), []],
  ['with one of them in the checkpoint entry of a deleted pod', withAnotherCpu(false), ['db-a1']],
  ['on 1.26', withVersion('v1.26.15'), []],
  ['on 1.37', withVersion('v1.37.0'), []],
])('judges a pod with more pinned CPUs than are free, %s', (_, change, pods) => {
  for (const event of ['restart', 'reboot']) expect(atRisk('own-cpus-block-readmission', change, event)).toEqual(pods);
});

const initAsks = (gibibytes: number) => (snapshot) => {
  for (const { containers } of snapshot.podList) containers[0].memory[0].bytes = gibibytes * 2 ** 30;
};

it.each([
  [5, ['solver-a1', 'solver-b1']],
  [0.25, []],
])('judges pods whose finished init containers had %d GiB', (gibibytes, pods) => {
  expect(atRisk('init-memory-blocks-readmission', initAsks(gibibytes))).toEqual(pods);
});
