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

/** The node has as many CPUs free as the pod holds, and a finished copy of the pod asks for them. */
const withFinishedJob = (version: string, createdAt: string) => (snapshot) => {
  for (const change of [withVersion(version), withAnotherCpu(true)]) change(snapshot);
  const running = snapshot.podList.find(({ name }) => name === 'db-a1');
  snapshot.podList.push({ ...running, name: 'job', uid: 'job', phase: 'Succeeded', restartPolicy: 'Never', createdAt });
};

/** The same from the node alone, where the runtime has the CPUs that the job last ran on. */
const withExitedJob =
  (cpuset: string, createdAt = '2020-01-01T00:00:00.000Z', listedBy = ['v1', 'v1alpha1']) =>
  (snapshot) => {
    withAnotherCpu(true)(snapshot);
    const { runtime, config, hardware } = snapshot.evidence;
    const job = { namespace: 'default', name: 'job', uid: 'job' };
    const ended = { state: 'exited', exitCode: 0, finishedAt: snapshot.capturedAt, pid: null, given: null };
    runtime.pods.push({ ...job, isReady: false, createdAt });
    runtime.containers.push({ ...runtime.containers[0], id: 'job', pod: 'job', uid: 'job', ...ended, cpuset });
    snapshot.pods.push({ ...snapshot.pods[0], ...job, phase: null, listedBy, containers: [] });
    Object.assign(snapshot, { podList: null, evidence: { runtime, config, hardware } });
  };

/** The runtime keeps the containers of a deleted pod for a while. */
const withDeletedJob = (snapshot) => {
  const { node } = snapshot.evidence;
  withExitedJob('1-2')(snapshot);
  snapshot.pods.pop();
  snapshot.evidence.node = node;
  withVersion('v1.31.0')(snapshot);
};

it.each([
  ['beside the container of a deleted job on 1.31', withDeletedJob, []],
  ['beside an older job that ran on pinned CPUs', withExitedJob('1-2'), ['db-a1']],
  ['beside a younger job that ran on pinned CPUs', withExitedJob('1-2', '2040-01-01T00:00:00.000Z'), []],
  ['beside an older job that ran in the shared pool', withExitedJob('0-3'), []],
  ['beside an older job that v1 does not list', withExitedJob('1-2', undefined, ['v1alpha1']), []],
  ['beside an older finished job on 1.31', withFinishedJob('v1.31.0', '2020-01-01T00:00:00Z'), ['db-a1']],
  ['beside a younger finished job on 1.31', withFinishedJob('v1.31.0', '2040-01-01T00:00:00Z'), []],
  ['beside an older finished job on 1.32', withFinishedJob('v1.32.0', '2020-01-01T00:00:00Z'), []],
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
