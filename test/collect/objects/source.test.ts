// Files and folders of API objects as a source.
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { jsonIn, runIn } from '../../support/in-process.ts';
import { deviceCheckpoint } from '../../support/nodes.ts';
import { alarms, scratch } from '../../support/podres.ts';
import { everyWay, LOG, reply, under } from '../bundle/support.ts';
import { apiNode, apiPod, contentsOf, EVENTS, EXPECTED, list, NODES, PODS, typedList } from './support.ts';

const ALL = list(...NODES, ...PODS, ...EVENTS);
const [NODE_LIST, POD_LIST, EVENT_LIST] = [
  typedList('Node', ...NODES),
  typedList('Pod', ...PODS),
  typedList('Event', ...EVENTS),
];
const SERVICES = typedList('Service', { metadata: { name: 'kubernetes' }, spec: { ports: [] } });
const pretty = (value: object) => `${JSON.stringify(value, null, 4)}\n`;

/** A container's log can have anything in it, and need not end its last line. */
const CONTAINER_LOG = `==== START logs for container main of pod ns/app ====
${pretty(list(apiNode('from-a-log')))}${JSON.stringify(reply('x'))}
{ "cut": ["off==== END logs for container main of pod ns/app ====
`;

async function saved(file: string | Buffer) {
  const { stdout, stderr } = await runIn(scratch({ file }), 'snapshot - --from file');
  expect(stdout, stderr).not.toBe('');
  return JSON.parse(stdout);
}

// Past 1 MiB a file is streamed. Both ways have to agree.
describe.each([
  ['small', []],
  [
    'large',
    Array.from({ length: 250 }, (_, at) => ({
      kind: 'Service',
      metadata: { name: `s${at}`, note: '}"é'.repeat(1500) },
    })),
  ],
])('a %s file', (_, padding) => {
  const whole = list(...padding.slice(0, 99), ...ALL.items, ...padding.slice(99));
  const dump = [NODE_LIST, EVENT_LIST, typedList('Service', ...padding), POD_LIST];

  it.each([
    ['indented', pretty(whole)],
    ['on one line', JSON.stringify(whole)],
    ['with CRLF and a byte-order mark', `\ufeff${pretty(whole).replaceAll('\n', '\r\n')}`],
    ['in UTF-16', Buffer.from(`\ufeff${pretty(whole)}`, 'utf16le')],
    ['gzipped', gzipSync(pretty(whole), { level: 0 })],
    ['as an array', pretty([...ALL.items, ...padding])],
    ['as a row of objects', [...ALL.items, ...padding].map(pretty).join('')],
    ['with a prompt after it', `${pretty(whole)}$ exit\n`],
    ['as YAML', stringify(whole, { aliasDuplicateObjects: false })],
    ['as the stream of cluster-info dump', dump.map(pretty).join('') + CONTAINER_LOG + pretty(typedList('Pod'))],
    [
      'as that stream in YAML',
      `${dump.map((each) => stringify(each, { aliasDuplicateObjects: false })).join('---\n')}${CONTAINER_LOG}---\n${stringify(typedList('Pod'))}`,
    ],
  ])('%s gives a snapshot for each node', async (_, file) => {
    const { items } = await saved(file);
    expect(contentsOf(items)).toEqual(EXPECTED);
    expect(items[0]).toMatchObject({ apis: [], reports: [], pods: [], bootId: 'boot-a', capturedAt: null, gaps: [] });
  });

  it.each([
    ['in an item', pretty(whole).slice(0, -300)],
    ['after an item', pretty(whole).replace(/\n {4}\],\n[\s\S]*$/, '')],
    ['after its items', pretty(whole).slice(0, -20)],
    ["in a container's log", dump.map(pretty).join('') + CONTAINER_LOG.slice(0, 60)],
  ])('that is cut %s is refused', async (_, file) => {
    expect(await runIn(scratch({ file }), 'check file')).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining('cut short'),
    });
  });

  it('is read from a pipe, after --with and in a folder', async () => {
    const file = pretty(whole);
    const piped = await jsonIn(scratch(), 'check -', file);
    const given = await jsonIn(scratch({ file, nodes: NODE_LIST }), 'check nodes --with file');
    const inFolder = await everyWay({ 'all.json': file }, 'check b -o json');
    for (const { findings } of [piped, given, inFolder])
      expect(alarms(findings)).toEqual(['fault admission-failed late']);
  });
});

describe('the objects of one node', () => {
  const api = list(apiNode('n1'), apiPod('x', 'n1'), apiPod('waiting'));

  it('are one node, to which any evidence can be added', async () => {
    const cwd = scratch({ api, events: EVENT_LIST, log: LOG, checkpoint: deviceCheckpoint({ 'uid-x': ['G0'] }) });
    const { stdout } = await runIn(cwd, 'snapshot - --from api --with events --with log --with checkpoint');
    const { evidence, ...snapshot } = JSON.parse(stdout);
    expect(snapshot).toMatchObject({ kind: 'Snapshot', node: 'n1', podList: [{ name: 'x' }], pods: [{ name: 'x' }] });
    expect(Object.keys(evidence).sort()).toEqual(['events', 'log', 'node']);
  });

  it('are not what the kubelet lists', async () => {
    expect(await runIn(scratch({ api }), 'list api')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('podres devices'),
    });
  });

  it.each([
    [list(apiPod('waiting')), 'none of its pods is on a node'],
    [EVENT_LIST, 'no node in the Events'],
    [list(), 'no node in the pod list'],
  ])('cannot be done without', async (file, cause) => {
    expect(await runIn(scratch({ file }), 'check file')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(cause),
    });
  });
});

describe('a folder', () => {
  const gathered = {
    ...Object.fromEntries(
      NODES.map((node) => [`cluster-scoped-resources/core/nodes/${node.metadata.name}.yaml`, stringify(node)]),
    ),
    'namespaces/ns/core/pods.yaml': stringify(POD_LIST),
    'namespaces/ns/core/events.yaml': stringify(EVENT_LIST),
  };
  const dump = {
    'nodes.json': NODE_LIST,
    'ns/pods.json': POD_LIST,
    'ns/events.json': EVENT_LIST,
    'ns/app/logs.txt': CONTAINER_LOG,
  };
  const troubleshoot = {
    'version.yaml': 'apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\n',
    ...under('cluster-resources', {
      'nodes.json': NODE_LIST,
      'pods/ns.json': POD_LIST,
      'events/ns.json': EVENT_LIST,
      'events/other.json': [],
    }),
  };

  it.each([
    [
      'of files with any names',
      { 'one.json': NODE_LIST, 'two.yaml': stringify(POD_LIST), three: EVENT_LIST, 'svc.json': SERVICES },
      true,
    ],
    ['from cluster-info dump', dump, false],
    [
      'from cluster-info dump -A',
      { ...dump, 'kube-public/pods.json': typedList('Pod'), 'device-plugins/replication-controllers.json': SERVICES },
      true,
    ],
    ['from must-gather', under('must-gather.local.1/image', gathered), false],
    ['from must-gather with no files of nodes', { ...gathered, 'nodes/debug': '', 'nodes/a/lscpu': '' }, false],
    ['from troubleshoot', under('support-bundle', troubleshoot), false],
  ])('%s gives a snapshot for each node', async (_, files, isWhole) => {
    const { items, failures } = await everyWay(files, 'snapshot - --from b');
    expect([contentsOf(items), failures]).toEqual([EXPECTED, []]);
    expect(items[0].caveats).toEqual(isWhole ? [] : [expect.stringContaining('some namespaces only')]);
  });

  it("from the GPU operator gives its pods' nodes", async () => {
    const files = { 'gpu_operand_pods.yaml': stringify(list(...PODS)), 'cluster_policy.yaml': 'kind: ClusterPolicy\n' };
    expect(alarms((await everyWay(files, 'check b -o json')).findings)).toEqual(['fault admission-failed late']);
  });

  it('of nodes stays one beside API objects, also if every capture failed', async () => {
    const shared = { 'pods.json': POD_LIST, 'events.json': EVENT_LIST };
    const { items } = await everyWay({ ...shared, 'z.json': reply('x') }, 'snapshot - --from b');
    const { failures } = await everyWay({ ...shared, 'z.json': '' }, 'check b -o json');
    expect([items, failures]).toMatchObject([[{ node: 'z', apis: ['v1'] }], [{ node: 'z' }]]);
  });

  it.each([
    [
      'EKS',
      { 'kubelet/kubelet.log': LOG, 'kubelet/config.json': { kind: 'KubeletConfiguration' }, 'var_log/messages': '' },
      ['config', 'log'],
    ],
    [
      'Rancher',
      {
        'rke2/agent-logs/kubelet.log': LOG,
        'rke2/kubectl/nodes.json': list(apiNode('n1'), apiNode('n2')),
        'systeminfo/hostname': 'n1',
      },
      ['node', 'log'],
    ],
  ])("from %s gives the kubelet's log, and says that it has no record", async (_, files, evidence) => {
    expect(await everyWay(files, 'check b -o json')).toMatchObject({
      status: 2,
      evidence,
      stderr: expect.stringContaining('no podresources.json'),
    });
  });
});
