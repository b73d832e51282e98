// The steps of a repair: whom they harm, and in which order.

import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { factsOf } from '../../../src/analysis/incidents/facts.ts';
import { incidentsOfNode } from '../../../src/analysis/incidents/incidents.ts';
import { incidentsOf } from '../../../src/analysis/report/report.ts';
import { newFinding } from '../../../src/analysis/words.ts';
import { CATALOGUE, CODES } from '../../../src/model/catalogue.ts';
import { CAUSES } from '../../../src/model/enums.ts';
import { viewOf } from '../../../src/view/node-view.ts';
import { check, diff, filtered, findingWith, withPodList } from '../../support/analysis.ts';
import { SEEDED } from '../../support/arbitraries.ts';
import { jsonIn } from '../../support/in-process.ts';
import { commandsOf, gpuNode, incidentsIn, ON_THE_NODE } from '../../support/incidents.ts';
import { nodeObject } from '../../support/machines.ts';
import { asking, checkpoint, FIRST, gpus, node, offering, pod, RESTARTED, specs, status } from '../../support/nodes.ts';
import { scratch } from '../../support/podres.ts';
import { NVIDIA, offer, uuid } from '../../support/runtime.ts';

const deleting = (names: string, namespace = 'ns') => `kubectl delete pod -n ${namespace} ${names} --ignore-not-found`;
const TAINT = 'kubectl taint --overwrite node n1 podres-repair:NoSchedule';
const UNTAINT = 'kubectl taint node n1 podres-repair:NoSchedule-';
const WITH_PODS = 'kubectl get pods -A --field-selector spec.nodeName=n1 -o json | podres check --with -';
const CONFIRM = ['podres wait --stable 15s --wait 5m', WITH_PODS];
const tainted = (...commands: unknown[]) => [TAINT, ...commands, UNTAINT, ...CONFIRM];
const having = (text: string) => expect.stringContaining(text);
const TWO = { x: { has: 'a' }, y: { has: 'b' } };
const textOf = (snapshot, invoked = {}) =>
  incidentsIn(snapshot, invoked)
    .flatMap(({ summary, details, steps }) => [summary, ...details, ...steps.flatMap((step) => Object.values(step))])
    .join('\n');

it.each([
  ['all forgotten pods go together', TWO, tainted(deleting('x y'))],
  ['the pod that was given a forgotten GPU stays', { ...TWO, z: { has: 'a', records: 'a' } }, tainted(deleting('x y'))],
  [
    'each namespace has its command',
    { ...TWO, z: { has: 'c', namespace: 'other' } },
    tainted(deleting('x y'), deleting('z', 'other')),
  ],
  [
    "the taint stops a DaemonSet's pod",
    { ...TWO, w: { has: 'c', controller: 'DaemonSet' } },
    tainted(deleting('w x y')),
  ],
  [
    'one that tolerates it goes last',
    { ...TWO, w: { has: 'c', controller: 'DaemonSet', toleratesTaints: true } },
    tainted(deleting('x y'), deleting('w')),
  ],
  [
    "a ReplicaSet's pod that tolerates it needs a quota",
    { ...TWO, w: { has: 'c', toleratesTaints: true } },
    tainted(having('-n ns --hard=requests.nvidia.com/gpu=0'), deleting('w x y'), having('delete quota')),
  ],
  ['kubectl leaves a static pod alone', { ...TWO, w: { has: 'c', controller: 'Node' } }, tainted(deleting('x y'))],
  [
    'a pod without a controller is saved, and comes back first',
    { ...TWO, w: { has: 'c', controller: null } },
    tainted(
      '(umask 077; kubectl get pod -n ns w -o json >> pods-saved.json)',
      `jq -e .kind pods-saved.json && ${deleting('w x y')}`,
      having('pods-saved.json | kubectl create -f -'),
    ),
  ],
  [
    'a Job that shares nothing may finish, but only once the sharing is over',
    { ...TWO, z: { has: 'a', records: 'a' }, j: { has: 'c', controller: 'Job' } },
    tainted(deleting('x'), having('kubectl wait pod -n ns j '), deleting('j y')),
  ],
  [
    'a pod whose GPU is recorded for another does not wait for a Job',
    { x: { has: 'a' }, y: { has: 'b', records: 'a' }, j: { has: 'c', controller: 'Job' } },
    tainted(deleting('x y'), having('kubectl wait pod -n ns j '), deleting('j')),
  ],
  [
    'a Job that shares a GPU is not waited for',
    { j: { has: 'a', controller: 'Job' }, z: { has: 'a', records: 'a' } },
    tainted(deleting('j')),
  ],
  ['a rejected pod is deleted', { x: {}, y: { has: 'a', records: 'a' } }, [deleting('x'), ...CONFIRM]],
  [
    "a StatefulSet's rejected pod is deleted only while it has ended",
    { x: { controller: 'StatefulSet' }, y: { has: 'a', records: 'a' } },
    [having("--field-selector 'metadata.name=x,status.phase!=Pending,status.phase!=Running'"), ...CONFIRM],
  ],
  [
    'a rejected pod is replaced only when the forgotten ones are gone',
    { ...TWO, w: {} },
    [TAINT, deleting('x y'), UNTAINT, deleting('w'), ...CONFIRM],
  ],
  [
    'an orphan is stopped, and not the pod that has its name now',
    { old: { name: 'x', has: 'a', isOrphan: true }, x: { has: 'a', records: 'a' } },
    tainted('crictl stop uold-main'),
  ],
])('%s', (_, pods, commands) => {
  expect(incidentsIn(gpuNode(pods)).map(commandsOf)).toEqual([commands]);
});

it('says what a deletion does to a budget, to a Job and to the pod of an unknown controller', () => {
  const pods = { j: { has: 'a', controller: 'Job' }, v: { has: 'b', controller: 'VirtualMachineInstance' } };
  expect(textOf(gpuNode(pods))).toMatch(
    /can wait.*fail for good.*VirtualMachineInstance of ns\/v.*disruption budgets/s,
  );
  expect(textOf(gpuNode({ j: { controller: 'Job' } }))).toMatch(/The Job of ns\/j has counted the failure/);
});

it.each([
  ['nobody', {}, 'Nothing is shared yet, so the rest can wait.', 'a'],
  [
    'a pod that runs with another',
    { w: { has: 'c', records: 'b' } },
    'will be shared as soon as a container starts',
    'b',
  ],
  ['a pod that runs with it', { w: { has: 'b', records: 'b' } }, 'One is shared now, so do not wait.', 'b'],
])('says whether it can wait, if a forgotten GPU is recorded for %s', (_, more, urgency, gpu) => {
  const [{ steps, devices }] = incidentsIn(gpuNode({ ...TWO, ...more }));
  expect([steps[0].text, devices[0].id]).toEqual([having(urgency), uuid(gpu)]);
});

it('does not leave it open whether a Job has made a new pod, if the pod list has that', () => {
  const job = { controller: 'Job', createdAt: '2026-03-01T11:00:01Z' };
  const pods = { 'j-bcdfg': job, 'j-hjklm': { ...job, has: 'a', records: 'a', createdAt: '2026-03-01T11:00:05Z' } };
  const before = gpuNode({ 'j-bcdfg': { ...job, has: 'a', records: 'a' } });
  const [{ steps }] = incidentsOf(diff(before, gpuNode(pods, RESTARTED)), ON_THE_NODE);
  expect(steps.map(({ text }) => text)).toEqual([having('Delete ns/j-bcdfg'), having('confirm'), having('confirm')]);
});

describe('pods that a restart probably stopped', () => {
  const names = ['a', 'b', 'c', 'd', 'e'];
  const snapshot = { ...gpuNode(Object.fromEntries(names.map((name) => [name, { has: name }]))), podList: null };
  const stopped = (key, name) => newFinding(key, { namespace: 'ns', pod: name, uid: `u${name}` });
  const incidentOf = (findings) => incidentsOfNode('n1', findings, factsOf(viewOf(snapshot), findings), ON_THE_NODE)[0];

  it('are all looked at', () => {
    const incident = incidentOf(names.map((name) => stopped('pod-stopped/at-start', name)));
    expect(commandsOf(incident)[0]).toBe('kubectl describe pod -n ns a b c d e');
  });

  it('share a sentence only if they ended in the same way', () => {
    const ways = ['replaced', 'at-start', 'at-start'];
    expect(incidentOf(ways.map((way, at) => stopped(`pod-stopped/${way}`, names[at]))).details).toEqual([
      having('ns/a was at risk'),
      having('ns/b ended when the kubelet started'),
      'The same goes for ns/c.',
    ]);
  });
});

it.each([
  [null, ['(umask 077; kubectl get pod -n ns x -o json >> pods-saved.json)']],
  ['ReplicaSet', []],
])('saves a pod of the controller %s before a reboot', (controller, saves) => {
  const result = check(gpuNode({ x: { has: 'a', records: 'a', controller } }), [], 'reboot');
  expect(incidentsOf(result, ON_THE_NODE).flatMap(commandsOf)).toEqual([...saves, having('podres check')]);
});

it('says of each step that ends work that it does', () => {
  const daemon = { has: 'c', controller: 'DaemonSet', toleratesTaints: true };
  const steps = incidentsIn(gpuNode({ ...TWO, d: daemon, o: { has: 'd', isOrphan: true } })).flatMap(
    ({ steps }) => steps,
  );
  const ending = steps.filter(({ command }) => /delete|stop/.test(command ?? ''));
  expect(ending.map(({ text }) => /ends (its|their) work/.test(text))).toEqual([true, true, true]);
});

describe('many rejected pods', () => {
  const rejection = {
    reason: 'TopologyAffinityError',
    rejection: 'Resources cannot be allocated with Topology locality',
  };
  const suffix = (at: number) => [...String(at).padStart(5, '0')].map((digit) => 'bcdfghjklm'[digit]).join('');
  const many = (prefix: string, fields: object, length = 212) =>
    gpuNode(Object.fromEntries(Array.from({ length }, (_, at) => [prefix + suffix(at), fields])));
  const ofWeb = { ...rejection, workload: { kind: 'Deployment', name: 'web' } };

  it.each([3, 212])('of one ReplicaSet are a loop, which is stopped first: %d', (count) => {
    expect(incidentsIn(many('web-cc5d67f75-', ofWeb, count)).map(commandsOf)).toEqual([
      [having('kubectl scale deployment/web -n ns'), having('grep -x pod/web-cc5d67f75-..... |'), ...CONFIRM],
    ]);
  });

  it('are no loop if there are only two', () => {
    expect(textOf(many('web-cc5d67f75-', ofWeb, 2))).not.toMatch(/loop|scale/);
  });

  it('have their Deployment named also in a snapshot that was saved without it', async () => {
    const cwd = scratch({ 'old.json': JSON.stringify(many('web-cc5d67f75-', rejection, 3)) });
    const { incidents } = await jsonIn(cwd, 'check old.json');
    expect(incidents.flatMap(commandsOf)[0]).toContain('kubectl scale deployment/web -n ns');
  });

  it('are no loop once their plugin is back', () => {
    expect(textOf(many('web-cc5d67f75-', {}))).not.toMatch(/loop|scale/);
  });

  it('never make a long command', () => {
    const commands = incidentsIn(many('job-', { ...rejection, controller: 'Job' })).flatMap(commandsOf);
    expect(commands.join(' ').match(/job-/g)).toHaveLength(212);
    expect(commands.filter(({ length }) => length > 200)).toEqual([]);
  });
});

describe('a dead plugin', () => {
  function commandsWith(plugins: string[], pods: object = { victim: {} }) {
    const [object] = nodeObject('v1.34.3').node;
    const resources = [
      { resource: NVIDIA, capacity: 6, allocatable: 0 },
      { resource: 'intel.com/sriov', capacity: 1, allocatable: 1 },
    ];
    const plugin = { ...specs({}), has: 'nothing', controller: 'DaemonSet', provides: 'devices' };
    const checkpoints = [checkpoint('devices', [], { registered: [{ resource: NVIDIA, ids: [uuid('a')] }] })];
    const snapshot = gpuNode(
      { ...pods, ...Object.fromEntries(plugins.map((name) => [name, plugin])) },
      { ...offer('intel.com/sriov', 'vf0'), checkpoints },
      { node: [{ ...object, name: 'n1', resources }] },
    );
    return incidentsIn(snapshot).flatMap(commandsOf);
  }

  it.each([
    [['device-plugin'], 'device-plugin'],
    [['sriov-plugin', 'nvidia-plugin'], 'nvidia-plugin'],
    [['sriov-plugin'], null],
    [['one-plugin', 'two-plugin'], null],
  ])('among the pods %j is restarted by deleting %s', (names, name) => {
    const restarts = commandsWith(names).filter((each) => /delete.*plugin/.test(each));
    expect(restarts).toEqual(name ? [deleting(name)] : []);
  });

  it('is restarted only when the taint is gone, since its new pod may not tolerate that', () => {
    const commands = commandsWith(['nvidia-plugin'], { victim: {}, x: { has: 'a' } }).join('\n');
    expect(commands).toMatch(/--overwrite.*-n ns x .*NoSchedule-.*delete pod -n ns nvidia-plugin.*victim/s);
  });
});

it.each([
  ['histories/forgotten-pods-refused', 'check before.json --before restart', /--overwrite.*\n.*check --before restart/],
  ['incidents', 'check plugin-dead-api.json', /get pods.*podres wait 'allocatable>=1'.*delete/s],
])('repairs %s in order, for `%s`', async (folder, command, order) => {
  const { incidents } = await jsonIn(folder, command);
  expect(incidents.map((incident) => commandsOf(incident).join('\n'))).toEqual([expect.stringMatching(order)]);
});

describe('what podres found on the node', () => {
  const state = { policyName: 'static', defaultCpuSet: '0-3', entries: { u: { main: '2-3' } }, checksum: 1 };
  const commandsFor = async (files: object, source: string) =>
    commandsOf((await jsonIn(scratch(files), `check ${source}`)).incidents[0]);

  it('is in the commands', async () => {
    const file = '/var/lib/k0s/kubelet/cpu_manager_state';
    const files = { [`node${file}`]: state, 'node/etc/hostname': 'n1', 'node/var/lib/k0s/kubelet.conf': 'x' };
    expect(await commandsFor(files, 'node')).toEqual([
      'systemctl stop k0sworker',
      `mv ${file} ${file}.old`,
      'systemctl start k0sworker',
      CONFIRM[0],
      'podres check --kubeconfig /var/lib/k0s/kubelet.conf',
    ]);
  });

  it('is not guessed', async () => {
    const commands = await commandsFor({ cpu_manager_state: state }, 'cpu_manager_state');
    expect(commands).toEqual([CONFIRM[0], having('podres check')]);
  });

  it("has the runtime's socket, and a kubeconfig that only podres uses", () => {
    const kubeconfig = '/etc/kubernetes/kubelet.conf';
    const installation = { rootDir: null, unit: null, runtimeSocket: '/run/k0s/containerd.sock', kubeconfig };
    const snapshot = gpuNode({ x: { has: 'a', isOrphan: true }, y: { has: 'b', records: 'b' } }, { installation });
    expect(incidentsIn(snapshot, { typedFlags: [['--kubeconfig', kubeconfig]] }).flatMap(commandsOf)).toEqual([
      TAINT,
      'crictl -r unix:///run/k0s/containerd.sock stop ux-main',
      UNTAINT,
      `${CONFIRM[0]} --kubeconfig ${kubeconfig}`,
      `podres check --kubeconfig ${kubeconfig}`,
    ]);
  });
});

describe('a restart of the kubelet', () => {
  const startedAt = (time: string, snapshot = gpuNode(TWO)) => {
    for (const container of snapshot.evidence.runtime.containers) container.startedAt = `2026-03-01T${time}:00.000Z`;
    return snapshot;
  };

  it('is blamed for a container that is older than the kubelet', () => {
    expect(textOf(startedAt('09:00'))).toContain('probably restarted');
  });

  it('is not blamed for a younger one, which may name the device itself', () => {
    expect(textOf(startedAt('10:05'))).not.toContain('restarted');
    const [incident] = incidentsIn({ ...startedAt('10:05'), podList: null });
    expect([incident.summary, commandsOf(incident)]).toEqual([having('may name a device'), [WITH_PODS]]);
  });

  it('is not blamed where a diff shows that there was none', () => {
    const before = startedAt('09:00', gpuNode({ x: { has: 'a', records: 'a' } }));
    const [{ details }] = incidentsOf(diff(before, startedAt('09:00', gpuNode({ x: { has: 'a' } }))), ON_THE_NODE);
    expect(details.join()).not.toContain('restarted');
  });
});

it('replaces a pod whose device was renumbered, by a check as by a diff', () => {
  const blocked = (ids: string[]) => {
    const waiting = { reason: 'CreateContainerError', problem: null };
    const pods = [status('x', 'Pending', { controller: 'ReplicaSet', ...asking(1, { state: 'waiting', waiting }) })];
    return withPodList(node([pod('x', gpus('G0'))], { node: 'n1', ...FIRST, ...offering(...ids) }), pods);
  };
  const [before, after] = [blocked(['G0', 'G1']), blocked(['G1', 'G2'])];
  expect(incidentsIn(after).map(commandsOf)).toEqual([[deleting('x'), ...CONFIRM]]);
  expect(incidentsOf(diff(before, after), ON_THE_NODE).map(({ steps }) => steps)).toEqual([
    incidentsIn(after)[0].steps,
  ]);
});

it("taints the Node, where the host's name is another", () => {
  const [incident] = incidentsIn(gpuNode({ x: { has: 'a', node: 'n1.internal' } }, { node: null }));
  expect(commandsOf(incident)[0]).toBe(TAINT.replace('n1', 'n1.internal'));
});

it('reaches the node as the user did, without the filters and the saved files', () => {
  const typedFlags = [['--context', 'prod eu'], ['--all-nodes'], ['--pod', 'x'], ['--with', 'old.json']];
  const [incident] = incidentsIn(gpuNode(TWO), { sourceKind: 'cluster', typedFlags });
  expect(commandsOf(incident)).toEqual([
    ...[TAINT, deleting('x y'), UNTAINT].map((command) => command.replace('kubectl', "kubectl --context 'prod eu'")),
    `${CONFIRM[0]} --node n1 --context 'prod eu'`,
    "podres check --node n1 --context 'prod eu'",
  ]);
});

describe('the whole repair', () => {
  it.each(['--pod x', '--ignore unrecorded-device --pod y'])('is given under %s', async (flags) => {
    const { incidents, findings } = await jsonIn(scratch({ 'n.json': gpuNode(TWO) }), `check n.json ${flags}`);
    expect(incidents.map(commandsOf)).toEqual([tainted(deleting('x y'))]);
    expect(incidents[0].findings).toEqual([...findings.keys()]);
  });

  it('takes in the pods that were forgotten before a diff', () => {
    const difference = diff(gpuNode({ x: { has: 'a' }, y: { has: 'b', records: 'b' } }), gpuNode(TWO, RESTARTED));
    expect(incidentsOf(difference, ON_THE_NODE).map(commandsOf)).toEqual([tainted(deleting('x y'))]);
  });
});

it.each([
  ['a node without its pod list', () => incidentsIn({ ...gpuNode(TWO), podList: null }), [TAINT]],
  ['an orphan', () => incidentsIn({ ...gpuNode({ ...TWO, o: { has: 'c', isOrphan: true } }), podList: null }), [TAINT]],
  ['a snapshot of some pods', () => incidentsIn(filtered(gpuNode(TWO), { pod: 'x' })), [TAINT]],
  [
    'a loss that may be a finished job',
    () => incidentsOf(diff(node([pod('x', gpus('G0'))], FIRST), node([pod('x')], RESTARTED)), ON_THE_NODE),
    [],
  ],
])('ends no work for %s, and says how to become sure', (_, incidents, first) => {
  expect(incidents().flatMap(commandsOf)).toEqual([...first, expect.stringMatching(/podres check --with -$/)]);
});

it.each([
  ['a guess', 'probable', gpuNode({ x: {}, y: { has: 'a' } })],
  ['no pod list', 'sure', { ...gpuNode({ x: { has: 'a' }, y: { has: 'b' } }), podList: null }],
])('has steps that end in a check for every code and cause, and ends no work on %s', (_, certainty, snapshot) => {
  const { facts } = check(snapshot);
  for (const code of CODES.filter((code) => CATALOGUE[code].severity !== 'note')) {
    for (const cause of [null, ...CAUSES]) {
      const about = { namespace: 'ns', pod: 'x', uid: 'ux', resource: NVIDIA, message: 'It is so.' };
      const finding = findingWith({ code, cause, certainty, ...about });
      expect(facts.podsOf([finding])).toHaveLength(1);
      const [incident, ...others] = incidentsOfNode('n1', [finding], facts, ON_THE_NODE);
      expect([incident.findings, others]).toEqual([[finding], []]);
      expect(incident.steps.at(-1).command).toContain('podres check');
      expect(commandsOf(incident).join('\n'), `${code} ${cause}`).not.toMatch(/delete|drain|stop|mv /);
    }
  }
});

describe('in a shell', () => {
  /** The arguments of each call. Nothing else can be run: there is no PATH. */
  function callsOf(commands: string[]): string[][] {
    const stub = (name: string) => `${name}() { printf '%s\\0' ${name} "$@" END >&3; printf found; }`;
    const script = [...['kubectl', 'podres', 'crictl', 'sleep'].map(stub), 'jq() { :; }', ...commands].join('\n');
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
        ['kubectl', 'taint', '--overwrite', 'node', ...asText(nodeName), 'podres-repair:NoSchedule'],
        ['crictl', 'stop', ...asText(`${id}-main`.slice(0, 13))],
        ['kubectl', 'get', 'pod', '-n', namespace, ...asText(podName, '-o', 'json')],
        ['kubectl', 'delete', 'pod', '-n', namespace, ...asText(podName, '--ignore-not-found')],
        ['kubectl', 'create', '-f', '-'],
        ['sleep', '5'],
        ['kubectl', 'taint', 'node', ...asText(nodeName), 'podres-repair:NoSchedule-'],
        ['podres', 'wait', '--stable', '15s', '--wait', '5m', '--node', nodeName],
        ['podres', 'check', '--node', nodeName],
      ]);
    });
    fc.assert(property, { ...SEEDED, numRuns: 40 });
  });

  it('asks a pod for the name of its node, where podres does not know it', () => {
    const [incident] = incidentsIn(gpuNode(TWO, { node: null }));
    const calls = callsOf(commandsOf(incident).slice(0, -2)).map((call) => call.join(' '));
    expect(calls).toEqual([
      'kubectl get pod -n ns x -o jsonpath={.spec.nodeName}',
      TAINT.replace('n1', 'found'),
      deleting('x y'),
      UNTAINT.replace('n1', 'found'),
    ]);
  });
});

it('names the pods whose shares are forgotten, where no pod list proves it', async () => {
  const { verdict, gaps } = await jsonIn('incidents', 'check shares-forgotten.json');
  const { message } = gaps.find(({ reason }) => reason === 'shares-unrecorded');
  expect([verdict, message]).toEqual(['partial', expect.stringContaining('default/slice-one, default/slice-two')]);
});
