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
  const yaml = (value: object, indentSeq = false) => stringify(value, { aliasDuplicateObjects: false, indentSeq });
  const others = list(...padding, ...NODES, ...EVENTS);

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
    ["as kubectl's YAML", yaml(whole)],
    [
      'as YAML with CRLF, between prompts',
      `$ kubectl get all -o yaml\n${yaml(whole)}$ exit\n`.replaceAll('\n', '\r\n'),
    ],
    ['as YAML with no-break spaces', yaml(whole).replaceAll(': ', ':\u00a0')],
    ['as YAML with CR alone', yaml(whole).replaceAll('\n', '\r')],
    ['as a row of YAML documents', [...padding, ...ALL.items].map((each) => `---\n${yaml(each)}`).join('')],
    ['as JSON and then YAML', pretty(others) + yaml(list(...PODS), true)],
    ['as YAML of other kinds and then JSON', yaml(list(...padding, { kind: 'Lease' })) + pretty(ALL)],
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
    ['as YAML, at the end of a line', yaml(whole).replace(/^kind: List[\s\S]*/m, '')],
  ])('that is cut %s is refused', async (_, file) => {
    expect(await runIn(scratch({ file }), 'check file')).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining('cut short'),
    });
  });

  it('that has lost its beginning is refused', async () => {
    const file = pretty(whole).replace(/^[\s\S]*?\n {8}\},\n/, '');
    expect((await runIn(scratch({ file }), 'check file')).stderr).toContain('its beginning is missing');
  });

  const page = (items: object[], more: object) => ({
    ...typedList('Pod', ...items),
    metadata: { resourceVersion: '7', ...more },
  });
  const pods = padding.map(({ metadata }) => ({ ...apiPod(metadata.name), metadata }));
  const [first, last] = [page([...pods, PODS[0]], { continue: 'x', remainingItemCount: 2 }), page(PODS.slice(1), {})];
  const namespace = (...items: object[]) =>
    [typedList('ReplicationController'), typedList('Pod', ...items)].map(pretty).join('');
  const twoNamespaces = pretty(NODE_LIST) + namespace(...pods, ...PODS) + namespace();

  it.each([
    ['one page', pretty(first), 'later pages of the pod list'],
    ['one page as YAML', yaml(first), 'later pages of the pod list'],
    [
      'one page with its keys sorted',
      pretty({ items: first.items, kind: 'PodList', metadata: first.metadata }),
      'later pages',
    ],
    ['all pages', pretty(first) + pretty(last), null],
    ['a page and another list', pretty(first) + pretty(list(apiPod('other', 'a'))), 'later pages'],
    ['a dump of two namespaces', twoNamespaces, 'some namespaces only'],
    ['a dump of all namespaces', twoNamespaces + namespace() + namespace(), null],
    [
      "a dump that ends in a container's log",
      dump.map(pretty).join('') + CONTAINER_LOG.slice(0, 60),
      "inside a container's log",
    ],
    ['YAML that ends inside a line', yaml(typedList('Pod', ...pods, ...PODS)).slice(0, -3), 'may be cut short'],
    ["kubectl's YAML without its last line end", yaml(whole).trimEnd(), null],
  ])('with %s meets --require pods only if it is whole', async (_, file, doubt) => {
    const { status, gaps } = await jsonIn(scratch({ file }), 'check file --node a --require pods');
    const doubts = gaps.filter(({ reason }) => reason === 'partial-list');
    expect([status, doubts]).toMatchObject(
      doubt ? [2, [{ evidence: 'pods', message: expect.stringContaining(doubt) }]] : [0, []],
    );
  });

  it('is whole with the other pages, or the whole list, after --with', async () => {
    const cwd = scratch({ first, last, nodes: NODE_LIST, all: POD_LIST });
    for (const sources of ['nodes --with last --with first', 'first --with all'])
      expect((await runIn(cwd, `check ${sources} --node a --require pods`)).status).toBe(0);
    expect((await runIn(cwd, 'check nodes --with first --node a --require pods')).status).toBe(2);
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

it.each([[list()], [[]], [typedList('ResourceClaim')]])('takes the empty list %j for no pod list', async (empty) => {
  const { evidence, status } = await jsonIn(
    scratch({ nodes: NODE_LIST, empty }),
    'check nodes --with empty --require pods',
  );
  expect([evidence.includes('pods'), status]).toEqual([false, 2]);
});

it('refuses large YAML that it cannot read a part at a time', async () => {
  const file = stringify(list(...Array(9).fill({ note: 'x'.repeat(2 ** 20) })), { aliasDuplicateObjects: false });
  expect((await runIn(scratch({ file: `address: x\n---\n${file}` }), 'check file')).stderr).toContain('-o json');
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
    [list(), 'no node in it'],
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
  const allNamespaces = { 'cluster-resources/pods/kube-public.json': typedList('Pod') };
  const sonobuoy = {
    'serverversion.json': { major: '1', minor: '32' },
    'servergroups.json': { kind: 'APIGroupList', groups: [] },
    'resources/cluster/core_v1_nodes.json': NODES,
    'resources/ns/ns/core_v1_pods.json': PODS,
    'resources/ns/ns/core_v1_events.json': EVENTS,
    'podlogs/ns/app/logs/main.log': pretty(list(apiNode('from-a-log'))),
    'hosts/a/pods/uid/volumes/secret/token': list(apiNode('from-a-volume')),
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
    ['from troubleshoot with all namespaces', { ...troubleshoot, ...allNamespaces, 'analysis.json': [] }, true],
    [
      'from troubleshoot with a namespace that failed',
      { ...troubleshoot, ...allNamespaces, 'cluster-resources/pods-errors.json': { ml: 'timeout' } },
      false,
    ],
    ['from Sonobuoy', sonobuoy, false],
    [
      'from Sonobuoy with all namespaces',
      { ...sonobuoy, 'resources/ns/kube-public/core_v1_configmaps.json': [] },
      true,
    ],
    [
      'from Insights',
      Object.fromEntries([
        ...NODE_LIST.items.map((node) => [`config/node/${node.metadata.name}.json`, node]),
        ...POD_LIST.items.map((pod) => [`config/pod/ns/${pod.metadata.name}.json`, pod]),
        ['events/ns.json.gz', gzipSync(JSON.stringify(EVENT_LIST))],
      ]),
      false,
    ],
    [
      'with a list of all namespaces further down',
      {
        'notes.txt': 'Monday',
        'a/b/c/saved': list(...ALL.items, { ...apiPod('x'), metadata: { name: 'x', namespace: 'y' } }),
      },
      true,
    ],
  ])('%s gives a snapshot for each node', async (_, files, isWhole) => {
    const { items, failures } = await everyWay(files, 'snapshot - --from b');
    expect([contentsOf(items), failures]).toEqual([EXPECTED, []]);
    expect(items[0].caveats).toEqual(isWhole ? [] : [expect.stringContaining('some namespaces only')]);
  });

  it('with two dumps of one cluster is refused', async () => {
    const { status, stderr } = await everyWay({ ...under('before', dump), ...under('after', dump) }, 'check b');
    expect([status, stderr]).toEqual([2, expect.stringContaining('after/nodes.json, before/nodes.json')]);
  });

  it.each([pretty(POD_LIST).slice(0, 200), ''])(
    'with a damaged list of pods says that it lacks those',
    async (content) => {
      const files = {
        ...dump,
        'kube-public/pods.json': typedList('Pod'),
        'ml/pods.json': content,
      };
      const { status, stderr } = await everyWay(files, 'check b --require pods');
      expect([status, stderr]).toEqual([2, expect.stringContaining('ml/pods.json was left out')]);
    },
  );

  it('of nodes shares API objects under any name, and takes none of them for a node', async () => {
    const files = {
      'a.json': reply('app'),
      'cluster.json': NODE_LIST,
      'svc.json': SERVICES,
      'api/ns/pods.json': POD_LIST,
    };
    const { items, failures } = await everyWay(files, 'snapshot - --from b');
    expect([contentsOf(items), failures]).toEqual([{ a: 'app / a / ' }, []]);
  });

  it("from the GPU operator gives its pods' nodes", async () => {
    const files = { 'gpu_operand_pods.yaml': stringify(list(...PODS)), 'cluster_policy.yaml': 'kind: ClusterPolicy\n' };
    const { findings, caveats } = await everyWay(files, 'check b -o json');
    expect([alarms(findings), caveats.join()]).toEqual([
      ['fault admission-failed late'],
      expect.stringContaining('some namespaces'),
    ]);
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
    ['Rancher on RKE1', { 'rke/containerlogs/kubelet': LOG, 'systeminfo/hostname': 'n1' }, ['log']],
    ['Rancher on kubeadm', { 'journald/kubelet': LOG, 'systeminfo/hostname': 'n1' }, ['log']],
    [
      'EKS with nodeadm',
      { 'kubelet/config.json.d/40-nodeadm.conf': { kind: 'KubeletConfiguration' }, 'var_log/messages': '' },
      ['config'],
    ],
  ])("from %s gives the kubelet's log, and says that it has no record", async (_, files, evidence) => {
    expect(await everyWay(files, 'check b -o json')).toMatchObject({
      status: 2,
      evidence,
      stderr: expect.stringContaining('no podresources.json'),
    });
    expect((await everyWay(files, 'check b')).stdout).not.toContain('does not answer');
  });
});
