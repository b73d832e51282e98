// The judge on a short made-up history, with stand-ins for podres that are wrong in known ways.
import { describe, expect, it } from 'vitest';
import { GPU, GPU_IDS } from '../e2e/lab/names.ts';
import { scratch } from '../support/podres.ts';
import { judge } from './judge.ts';
import { rejectionsIn } from './rejections.ts';
import { meetsTargets } from './report.ts';

const HOLDERS = { 'db-0': GPU_IDS[0], web: GPU_IDS[1], cache: GPU_IDS[2] };
const MESSAGE = `Allocate failed due to no healthy devices present; cannot allocate unhealthy devices ${GPU}`;

const pod = (name: string, uid = name) => ({
  metadata: { name, uid },
  spec: { nodeName: 'n', containers: [{ name: 'main', resources: { limits: { [GPU]: '1' } } }] },
  status: { phase: 'Running' },
});

function step(index: number, actions: object[], { dbUid = 'db-0', forgotten = '', rejections = [] } = {}) {
  const pods = [pod('db-0', dbUid), pod('web'), pod('cache')];
  const devicesOf = (name: string) => (name === forgotten ? [] : [{ resourceName: GPU, deviceIds: [HOLDERS[name]] }]);
  const truth = {
    time: index * 100_000 + 5000,
    pods,
    containers: pods.map(({ metadata: { name, uid } }) => ({
      id: uid,
      pod: name,
      uid,
      container: 'main',
      devices: [HOLDERS[name]],
      cdi: [],
    })),
    list: pods.map(({ metadata: { name } }) => ({ name, containers: [{ name: 'main', devices: devicesOf(name) }] })),
    workloads: [],
    facts: { finishedAt: {}, orphans: [], unhealthy: [], deadPlugins: [], driverFault: null },
    unrest: [],
  };
  return {
    actions,
    startedAt: index * 100_000,
    truth,
    passing: [],
    happened: { rejections, shared: [], outlived: [], removed: [] },
  };
}

/** A restart kills db-0, which its StatefulSet replaces. The next restart forgets the GPU of web. */
function history() {
  const restart = { do: 'restart', pluginDelayMs: 3000 };
  const rejection = { at: 101_000, pod: 'db-0', reason: 'UnexpectedAdmissionError', message: MESSAGE };
  return scratch({
    'history.json': { steps: [[], []] },
    '000/step.json': step(0, []),
    '001/step.json': step(1, [restart], {
      dbUid: 'new',
      rejections: [{ ...rejection, object: pod('db-0'), hadRun: true }],
    }),
    '002/step.json': step(2, [{ ...restart, remove: 'devices' }], { dbUid: 'new', forgotten: 'web' }),
  });
}

function finding(code: string, name: string, more = {}) {
  const blank = { uid: name, resource: GPU, ids: [], previousIds: [], otherHolders: [], cause: null, message: '' };
  return { ...blank, code, severity: 'fault', pod: name, ...more };
}

const KILLED = finding('admission-failed', 'db-0', { cause: 'plugin-late', time: new Date(102_000) });
const LOST = finding('unrecorded-device', 'web', { ids: [HOLDERS.web], time: new Date(202_000) });
const RIGHT = {
  'before 000': [finding('restart-risk', 'db-0')],
  'diff 001': [KILLED],
  'diff 002': [LOST],
  'check 002': [LOST],
  watch: [KILLED, LOST],
};

async function judged(answers: object) {
  const score = await judge(history(), 'replayed', async (args) => {
    const command = args.includes('--before') ? 'before' : args[0];
    const index = /.*\/(\d{3})\//.exec(args.join(' '))?.[1];
    const findings = answers[command === 'watch' ? command : `${command} ${index}`] ?? [];
    const documents = command === 'watch' ? findings : [{ verdict: 'ok', findings, caveats: [] }];
    return {
      status: findings.length > 0 ? 1 : 0,
      stdout: documents.map((each) => `${JSON.stringify(each)}\n`).join(''),
    };
  });
  const missed = score.trials.filter(({ mistakes }) => mistakes.length > 0).map(({ measure }) => measure);
  return { passes: meetsTargets([score]), missed: [...new Set(missed)].sort() };
}

describe("the soak's judge", () => {
  it('passes a podres that is right', async () => {
    expect(await judged(RIGHT)).toEqual({ passes: true, missed: [] });
  });

  it.each([
    ['gives a broken node status 0', { 'check 002': [] }, ['broken status', 'check names', 'shared status']],
    ['misses a killed pod that was replaced', { 'diff 001': [] }, ['diff names', 'killed by restart']],
    ['calls a replaced pod a fault in check', { 'check 001': [KILLED] }, ['check quiet', 'healthy status', 'replaced']],
    ['blames the new pod of that name', { 'diff 001': [KILLED, { ...KILLED, uid: 'new' }] }, ['diff quiet']],
    ['names another device', { 'diff 002': [{ ...LOST, ids: [HOLDERS.cache] }] }, ['diff names', 'diff quiet']],
    ['gives a wrong cause', { 'diff 001': [{ ...KILLED, cause: 'plugin-down' }] }, ['cause']],
    ['foresees nothing', { 'before 000': [] }, ['foreseen']],
    [
      'warns about every pod',
      { 'before 000': Object.keys(HOLDERS).map((name) => finding('restart-risk', name)) },
      ['precise'],
    ],
    [
      'repeats an old alarm in watch',
      { watch: [KILLED, LOST, { ...KILLED, time: new Date(240_000) }] },
      ['watch quiet'],
    ],
  ])('fails a podres that %s', async (_, wrong, missed) => {
    expect(await judged({ ...RIGHT, ...wrong })).toEqual({ passes: false, missed });
  });

  it("takes rejections from the kubelet's log, and no other warning", () => {
    const line = (reason: string) =>
      `I0102 15:50:01.250000     812 event.go:389] "Event occurred" object="default/db-0" fieldPath="" kind="Pod" apiVersion="v1" type="Warning" reason="${reason}" message="why"\n`;
    expect(rejectionsIn(['BackOff', `OutOf${GPU}`, 'FailedMount'].map(line).join(''), 2026)).toEqual([
      { at: Date.parse('2026-01-02T15:50:01.250Z'), pod: 'db-0', reason: `OutOf${GPU}`, message: '"why"' },
    ]);
  });
});
