// What a diff and a watch say is over.
import { describe, expect, it } from 'vitest';
import { overTest } from '../../../src/analysis/resolved.ts';
import { viewOf } from '../../../src/view/node-view.ts';
import { incidentReporter, standingTracker } from '../../../src/workflows/watch/incidents.ts';
import { advanceWatch, missPoll, startWatch } from '../../../src/workflows/watch/state.ts';
import { check, filtered, findingWith, resolvedBetween } from '../../support/analysis.ts';
import { jsonIn } from '../../support/in-process.ts';
import { commandsOf, gpuNode, ON_THE_NODE } from '../../support/incidents.ts';
import { FIRST, gpus, node, offering, pod, RESTARTED } from '../../support/nodes.ts';
import { scratch } from '../../support/podres.ts';

const WELL = { x: { has: 'a', records: 'a' }, y: { has: 'b', records: 'b' } };
const FORGOTTEN = { x: { has: 'a' }, y: { has: 'b' } };
const NEW_X = { x: { has: 'c', records: 'c', uid: 'new-x' } };
const MENDED = { ...NEW_X, y: { has: 'd', records: 'd', uid: 'new-y' } };

describe('a diff', () => {
  it.each([
    ['both pods are new', gpuNode(MENDED), ['x', 'y']],
    ['one pod is new', gpuNode({ ...FORGOTTEN, ...NEW_X }), ['x']],
    ['nothing has changed', gpuNode(FORGOTTEN), []],
    ['a pod was deleted by force, and runs on', gpuNode({ ...FORGOTTEN, x: { has: 'a', isOrphan: true } }), []],
    ['AFTER lacks the witnesses', node([pod('x'), pod('y')], { node: 'n1' }), []],
    ['AFTER lacks the pods', filtered(gpuNode(FORGOTTEN), { pod: 'other' }), []],
    ['AFTER is another node', gpuNode(MENDED, { node: 'n2' }), []],
  ])('where %s', (_, after, pods) => {
    const { findings } = resolvedBetween(gpuNode(FORGOTTEN), after);
    expect([...new Set(findings.map(({ pod }) => pod))]).toEqual(pods);
  });

  it('does not set the status by it', async () => {
    const folder = scratch({ 'a.json': gpuNode(FORGOTTEN), 'b.json': gpuNode(MENDED) });
    const { resolved, incidents, status } = await jsonIn(folder, 'diff a.json b.json --fail-on warning');
    expect([resolved.map(({ code }) => code), incidents, status]).toEqual([
      expect.arrayContaining(['unrecorded-device']),
      [],
      0,
    ]);
  });
});

describe('a watch', () => {
  /** Each state lasts for a minute. */
  function newsOver([first, ...states], isShown = (_finding) => true) {
    const [standingAfter, newsOf] = [standingTracker(), incidentReporter(ON_THE_NODE)];
    let state = startWatch(first, 0);
    const polls = states.flatMap((snapshot, at) =>
      [0, 1, 40, 41].map((second) => ({ snapshot, at, atMs: (at * 60 + second + 1) * 1000 })),
    );
    return polls.flatMap(({ snapshot, at, atMs }) => {
      const step =
        snapshot === 'down' ? missPoll(state, 'It is down.') : advanceWatch(state, { snapshot, atMs, waitMs: 30_000 });
      state = step.state;
      const standing = standingAfter(step);
      if (!standing) return [];
      const { incidents, resolved } = newsOf(standing, step.findings.filter(isShown));
      return [
        ...incidents.map(
          (each) =>
            `${at + 1} ${each.hasGrown ? 'grown' : 'new'} ${each.pods}: ${commandsOf(each).find((command) => /delete/.test(command)) ?? '-'}`,
        ),
        ...resolved.map(({ code }) => `${at + 1} ${code}`),
      ];
    });
  }

  const restarted = (pods) => gpuNode(pods, RESTARTED);
  const BEGINS = '1 new ns/x,ns/y: kubectl delete pod -n ns x y --ignore-not-found';

  it('tells an incident once, adds to it, and closes it when the last of it is over', () => {
    const sharer = { z: { has: 'a', records: 'a' } };
    const states = [FORGOTTEN, { ...FORGOTTEN, ...sharer }, { y: FORGOTTEN.y, ...sharer }, sharer, sharer];
    expect(newsOver([gpuNode(WELL), ...states.map(restarted)])).toEqual([
      BEGINS,
      '2 grown ns/x,ns/y,ns/z: -',
      '4 resolved',
    ]);
  });

  it('does not take an outage for the end of it', () => {
    expect(newsOver([gpuNode(WELL), restarted(FORGOTTEN), 'down', restarted(FORGOTTEN)])).toEqual([BEGINS]);
  });

  it('repairs what was forgotten before it began too', () => {
    expect(newsOver([gpuNode({ ...WELL, x: FORGOTTEN.x }), restarted(FORGOTTEN)])).toEqual([BEGINS]);
  });

  it('does not close what it has not told', () => {
    expect(newsOver([gpuNode(WELL), restarted(FORGOTTEN), restarted({})], () => false)).toEqual([]);
  });

  it.each([
    ['a loss that only the change showed', [pod('x', gpus('G0'))], [pod('x')], {}, {}],
    ['a device that was not offered', [], [], offering('G0', 'G1'), offering('G0')],
  ])('keeps %s open until it is undone', (_, before, after, offered, less) => {
    const broken = (...more) => node([...after, ...more], { ...RESTARTED, ...less });
    const states = [
      node(before, { ...FIRST, ...offered }),
      broken(),
      broken(pod('idle')),
      node([], { ...RESTARTED, ...offered }),
    ];
    expect(newsOver(states).map((line) => line.split(' ', 2).join(' '))).toEqual(['1 new', '3 resolved']);
  });
});

it('does not call a finding over because a pod that was only in its way has gone', () => {
  const view = viewOf(gpuNode(WELL));
  const beside = (pod: string) =>
    findingWith({
      code: 'plugin-conflict',
      pod: null,
      uid: null,
      ids: [],
      witnesses: [],
      otherHolders: [{ namespace: 'ns', pod, uid: pod, container: null }],
    });
  const isOver = (findings) => overTest([beside('old')], { ...check(gpuNode(WELL)), findings }, view)(beside('old'));
  expect([isOver([beside('new')]), isOver([])]).toEqual([false, true]);
});
