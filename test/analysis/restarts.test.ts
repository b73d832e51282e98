// Snapshots around restarts of real kubelets under real controllers, each also with the one fact changed that decides.
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { readSnapshot } from '../../src/store/snapshot-file.ts';
import { check, diff } from '../support/analysis.ts';
import { FIXTURES } from '../support/podres.ts';

function load(name: string, change: (snapshot) => unknown = () => {}) {
  const snapshot = readSnapshot(JSON.parse(readFileSync(`${FIXTURES}/lab/${name}.json`, 'utf8')));
  change(snapshot);
  return snapshot;
}

const alarms = ({ findings }, about = /./) =>
  findings
    .filter(({ severity, message }) => severity !== 'note' && about.test(message))
    .map(({ code, pod, resource }) => `${code} ${pod ?? resource}`);

const later = (ms: number) => (snapshot) => {
  snapshot.capturedAt = new Date(Date.parse(snapshot.capturedAt) + ms).toISOString();
};

describe('a StatefulSet pod that was rejected and replaced', () => {
  const before = load('replaced-before');
  const withoutEvent = load('replaced-after', ({ evidence }) => {
    evidence.events = evidence.events.filter(({ name }) => name !== 'pinned42-0');
  });

  it('is named by its Event in a diff, and is no alarm in check', () => {
    const after = load('replaced-after');
    expect(alarms(diff(before, after), /pinned42/)).toEqual(['admission-failed pinned42-0']);
    expect(alarms(check(after), /pinned42/)).toEqual([]);
  });

  it('is not to be deleted, since its name is that of the new pod', () => {
    const { findings } = diff(before, load('replaced-after'));
    const { hint } = findings.find(({ code, pod }) => code === 'admission-failed' && pod === 'pinned42-0');
    expect(hint).toMatch(/That pod is gone, so there is nothing to delete\.$/);
  });

  it('is a warning without the Event, except in a watch, which would have seen it', () => {
    const watched = { former: before, stoppedByMs: Date.parse(withoutEvent.capturedAt) };
    expect(alarms(diff(before, withoutEvent), /pinned42/)).toContain('pod-stopped pinned42-0');
    expect(alarms(diff(before, withoutEvent, [], watched), /pinned42/)).toEqual([]);
  });
});

it.each([
  ['as it was', () => {}, []],
  ['without the runtime', ({ evidence }) => delete evidence.runtime, ['admission-failed job19']],
  [
    'if this kubelet was the first to see it',
    ({ podList, kubeletStartedAt }) => podList.map((pod) => Object.assign(pod, { admittedAt: kubeletStartedAt })),
    ['admission-failed job19'],
  ],
])('judges a rejected job on 1.25 whose containers are removed, %s', (_, change, expected) => {
  expect(alarms(check(load('finished-jobs-rejected', change)), /job19/)).toEqual(expected);
});

it.each([
  ['v1.29.4', []],
  ['v1.30.0', ['pod-stopped job51-82qvh']],
])('judges a job that was not at risk and exits with 137 after a restart from v1.29.4 to %s', (version, expected) => {
  const after = load('job-fails-after', ({ evidence }) => {
    evidence.node[0].kubeletVersion = version;
    delete evidence.log;
  });
  expect(alarms(diff(load('job-fails-before'), after), /ended when/)).toEqual(expected);
});

it.each([
  ['driver-starting', /not registered/, ['start-blocked claim16-0', 'start-blocked claim20-0']],
  ['plugins-starting', /offers no nvidia.com\/gpu\./, ['unhealthy-devices nvidia.com/gpu']],
])('gives a new kubelet some seconds in %s', (name, about, expected) => {
  expect(alarms(check(load(name)), about)).toEqual([]);
  expect(alarms(check(load(name, later(20_000))), about)).toEqual(expected);
});

it.each([
  ['with the Events', () => {}, []],
  ['without them', ({ evidence }) => delete evidence.events, ['pod-stopped job51-82qvh']],
])('judges a job that was at risk, exits with 137 after a restart and has no reason, %s', (_, change, expected) => {
  const before = load('job-fails-before', ({ podList }) => {
    podList.find(({ name }) => name === 'job51-82qvh').containers[0].restarts = 1;
  });
  expect(alarms(diff(before, load('job-fails-after', change)), /ended when/)).toEqual(expected);
});
