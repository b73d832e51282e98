// The steps of a repair: whom they harm, and in which order.

import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { NO_FACTS } from '../../../src/analysis/incidents/facts.ts';
import { incidentsOfNode } from '../../../src/analysis/incidents/incidents.ts';
import { incidentsOf } from '../../../src/analysis/report/report.ts';
import { CATALOGUE, CODES } from '../../../src/model/catalogue.ts';
import { CAUSES } from '../../../src/model/enums.ts';
import { diff, filtered, findingWith } from '../../support/analysis.ts';
import { SEEDED } from '../../support/arbitraries.ts';
import { jsonIn } from '../../support/in-process.ts';
import { commandsOf, gpuNode, incidentsIn, ON_THE_NODE } from '../../support/incidents.ts';
import { nodeObject } from '../../support/machines.ts';
import { FIRST, gpus, node, pod, RESTARTED } from '../../support/nodes.ts';
import { scratch } from '../../support/podres.ts';

const deleting = (names: string, namespace = 'ns') => `kubectl delete pod -n ${namespace} ${names} --ignore-not-found`;
const cordoned = (...commands: string[]) => ['kubectl cordon n1', ...commands, 'kubectl uncordon n1', 'podres check'];
const WITH_PODS = 'kubectl get pods -A --field-selector spec.nodeName=n1 -o json | podres check --with -';
const TWO = { x: { has: 'a' }, y: { has: 'b' } };

it.each([
  ['all forgotten pods go together', TWO, cordoned(deleting('x y'))],
  [
    'the pod that was given a forgotten GPU stays',
    { ...TWO, z: { has: 'a', records: 'a' } },
    cordoned(deleting('x y')),
  ],
  [
    'each namespace has its command',
    { ...TWO, z: { has: 'c', namespace: 'other' } },
    cordoned(deleting('x y'), deleting('z', 'other')),
  ],
  [
    'the pod of a DaemonSet goes last',
    { ...TWO, w: { has: 'c', controller: 'DaemonSet' } },
    cordoned(deleting('x y'), deleting('w')),
  ],
  ['kubectl leaves a static pod alone', { ...TWO, w: { has: 'c', controller: 'Node' } }, cordoned(deleting('x y'))],
  [
    'a pod without a controller is saved',
    { ...TWO, w: { has: 'c', controller: null } },
    cordoned('kubectl get pod -n ns w -o json >> saved-pods.json', deleting('w x y')).toSpliced(
      -1,
      0,
      'kubectl create -f saved-pods.json',
    ),
  ],
  ['a rejected pod is deleted', { x: {}, y: { has: 'a', records: 'a' } }, [deleting('x'), WITH_PODS]],
  [
    'a rejected pod is replaced only when the forgotten ones are gone',
    { ...TWO, w: {} },
    ['kubectl cordon n1', deleting('x y'), deleting('w'), 'kubectl uncordon n1', WITH_PODS],
  ],
  [
    'an orphan is stopped, and not the pod that has its name now',
    { old: { name: 'x', has: 'a', isOrphan: true }, x: { has: 'a', records: 'a' } },
    ['crictl stop uold-main', 'podres check'],
  ],
])('%s', (_, pods, commands) => {
  expect(incidentsIn(gpuNode(pods)).map(commandsOf)).toEqual([commands]);
});

it.each([
  ['histories/forgotten-pods-refused', 'check before.json --before restart', /delete.*uncordon.*--before restart/s],
  [
    'histories/dra-state-of-older-kubelet',
    'check dra_manager_state --with kubelet.log',
    /stop kubelet\nmv \S+dra_manager_state \S+\nsystemctl start/,
  ],
])('mends %s before the kubelet starts', async (folder, command, order) => {
  const { incidents } = await jsonIn(folder, command);
  expect(incidents.map((incident) => commandsOf(incident).join('\n'))).toEqual([expect.stringMatching(order)]);
});

it('says of each step that ends work that it does', () => {
  const pods = { ...TWO, d: { has: 'c', controller: 'DaemonSet' }, o: { has: 'd', isOrphan: true } };
  const steps = incidentsIn(gpuNode(pods)).flatMap(({ steps }) => steps);
  const ending = steps.filter(({ command }) => /delete|stop/.test(command ?? ''));
  expect(ending.map(({ text }) => /ends (its|their) work/.test(text))).toEqual([true, true, true]);
});

it('does not lift a cordon that was there already', () => {
  const [object] = nodeObject('v1.34.3').node;
  const snapshot = gpuNode(TWO, {}, { node: [{ ...object, name: 'n1', isCordoned: true }] });
  expect(incidentsIn(snapshot).map(commandsOf)).toEqual([[deleting('x y'), 'podres check']]);
});

it("cordons the Node, where the host's name is another", () => {
  const [incident] = incidentsIn(gpuNode({ x: { has: 'a', node: 'n1.internal' } }, { node: null }));
  expect(commandsOf(incident)[0]).toBe('kubectl cordon n1.internal');
});

it('reaches the node as the user did, without the filters and the saved files', () => {
  const given = [['--context', 'prod eu'], ['--all-nodes'], ['--pod', 'x'], ['--with', 'old.json']];
  const [incident] = incidentsIn(gpuNode(TWO), { sourceKind: 'cluster', given });
  expect(commandsOf(incident)).toEqual([
    "kubectl --context 'prod eu' cordon n1",
    "kubectl --context 'prod eu' delete pod -n ns x y --ignore-not-found",
    "kubectl --context 'prod eu' uncordon n1",
    "podres check --node n1 --context 'prod eu'",
  ]);
});

describe('the whole repair', () => {
  it.each(['--pod x', '--ignore unrecorded-device --pod y'])('is given under %s', async (flags) => {
    const { incidents, findings } = await jsonIn(scratch({ 'n.json': gpuNode(TWO) }), `check n.json ${flags}`);
    expect(incidents.map(commandsOf)).toEqual([cordoned(deleting('x y'))]);
    expect(incidents[0].findings).toEqual([...findings.keys()]);
  });

  it('takes in the pods that were forgotten before a diff', () => {
    const difference = diff(gpuNode({ x: { has: 'a' }, y: { has: 'b', records: 'b' } }), gpuNode(TWO, RESTARTED));
    expect(incidentsOf(difference, ON_THE_NODE).map(commandsOf)).toEqual([cordoned(deleting('x y'))]);
  });
});

it.each([
  ['a snapshot of some pods', () => incidentsIn(filtered(gpuNode(TWO), { pod: 'x' }))],
  [
    'a loss that may be a finished job',
    () => incidentsOf(diff(node([pod('x', gpus('G0'))], FIRST), node([pod('x')], RESTARTED)), ON_THE_NODE),
  ],
])('ends no work for %s, and says how to become sure', (_, incidents) => {
  const commands = incidents().flatMap(commandsOf);
  expect(commands.filter((command) => !command.startsWith('kubectl get '))).toEqual([]);
  expect(commands.at(-1)).toMatch(/podres check --with -$/);
});

it('has steps that end in a check for every code and cause, and ends no work on a guess', () => {
  const codes = CODES.filter((code) => CATALOGUE[code].severity !== 'note');
  const facts = { ...NO_FACTS, pods: new Map() };
  facts.pods.get = () => POD;
  const POD = {
    namespace: 'ns',
    name: 'x',
    uid: null,
    state: 'ended',
    resources: [],
    orphans: ['c1'],
    createdAt: 'then',
  };
  for (const code of codes) {
    for (const cause of [null, ...CAUSES]) {
      const finding = findingWith({
        code,
        cause,
        certainty: 'probable',
        pod: 'x',
        resource: 'a.b/c',
        message: 'It is so.',
      });
      const [incident, ...others] = incidentsOfNode('n1', [finding], facts, ON_THE_NODE);
      expect([incident.findings, others, incident.steps.length > 1]).toEqual([[finding], [], true]);
      expect(incident.steps.at(-1).command).toContain('podres check');
      expect(commandsOf(incident).join('\n')).not.toMatch(/delete|drain|stop|mv /);
    }
  }
});

describe('in a shell', () => {
  /** The arguments of each call. Nothing else can be run: there is no PATH. */
  function callsOf(commands: string[]): string[][] {
    const stub = (name: string) => `${name}() { printf '%s\\0' ${name} "$@" END >&3; printf found; }`;
    const script = [...['kubectl', 'podres', 'crictl'].map(stub), ...commands].join('\n');
    const cwd = scratch();
    const { output } = spawnSync('/bin/sh', ['-ec', script], {
      cwd,
      env: { PATH: cwd },
      stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
    });
    expect(String(output[2])).toBe('');
    return String(output[3])
      .split('END\0')
      .slice(0, -1)
      .map((call) => call.split('\0').slice(0, -1));
  }

  const piece = fc.constantFrom(
    '-',
    '--all',
    "'",
    '"',
    ' ',
    '$(id)',
    '`id`',
    ';',
    '\n',
    '\u001b[2J',
    '*',
    '\\',
    '#',
    '~',
    '>x',
    'é',
    'a',
  );
  const name = fc.array(piece, { minLength: 1, maxLength: 4 }).map((pieces) => pieces.join(''));
  const asText = (word: string, ...flags: string[]) =>
    word.startsWith('-') ? [...flags, '--', word] : [word, ...flags];

  it('keeps every name from a cluster as text', () => {
    const property = fc.property(name, name, name, name, (nodeName, namespace, podName, id) => {
      const pods = {
        x: { name: podName, namespace, has: 'a', controller: null },
        o: { uid: id, has: 'b', isOrphan: true },
      };
      const [incident] = incidentsIn(gpuNode(pods, { node: nodeName }), { sourceKind: 'cluster' });
      expect(callsOf(commandsOf(incident))).toEqual([
        ['kubectl', 'cordon', ...asText(nodeName)],
        ['crictl', 'stop', ...asText(`${id}-main`.slice(0, 13))],
        ['kubectl', 'get', 'pod', '-n', namespace, ...asText(podName, '-o', 'json')],
        ['kubectl', 'delete', 'pod', '-n', namespace, ...asText(podName, '--ignore-not-found')],
        ['kubectl', 'uncordon', ...asText(nodeName)],
        ['kubectl', 'create', '-f', 'saved-pods.json'],
        ['podres', 'check', '--node', nodeName],
      ]);
    });
    fc.assert(property, { ...SEEDED, numRuns: 40 });
  });

  it('asks a pod for the name of its node, where podres does not know it', () => {
    const [incident] = incidentsIn(gpuNode(TWO, { node: null }));
    const calls = callsOf(commandsOf(incident)).map((call) => call.join(' '));
    expect(calls).toEqual([
      'kubectl get pod -n ns x -o jsonpath={.spec.nodeName}',
      'kubectl cordon found',
      deleting('x y'),
      'kubectl uncordon found',
      'podres check',
    ]);
  });
});

it('brings back a plugin that offers nothing before it replaces a rejected pod, from the API server alone', async () => {
  const { incidents } = await jsonIn('incidents', 'check plugin-dead-api.json');
  expect(incidents).toHaveLength(1);
  expect(incidents[0].steps.map(({ text }) => text).join('\n')).toMatch(/Bring it back.*wait until.*Delete/s);
});

it('names the pods whose shares are forgotten, where no pod list proves it', async () => {
  const { verdict, gaps } = await jsonIn('incidents', 'check shares-forgotten.json');
  const { message } = gaps.find(({ reason }) => reason === 'shares-unrecorded');
  expect([verdict, message]).toEqual(['partial', expect.stringContaining('default/slice-one, default/slice-two')]);
});
