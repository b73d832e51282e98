// Files as people really save them, and files that must be refused.
import { truncateSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { dumpsOfBytes } from '../../../src/collect/file/read.ts';
import { check } from '../../support/analysis.ts';
import { standIn } from '../../support/kubelet.ts';
import { deviceCheckpoint, GPU, gpus, node, pod } from '../../support/nodes.ts';
import { brief, podres, podresJson, scratch } from '../../support/podres.ts';
import { read, refusalOf } from '../../support/read.ts';

const APP = {
  name: 'app',
  namespace: 'ns',
  containers: [{ name: 'main', devices: [{ resourceName: GPU, deviceIds: ['G0'] }] }],
};
const IDLE = { name: 'idle', namespace: 'ns', containers: [{ name: 'main' }] };
const REPLY = { podResources: [APP, IDLE] };
const PODS = node([pod('app', gpus('G0')), pod('idle')]).pods;
const JSON_TEXT = JSON.stringify(REPLY, null, 2);
const gogoPod = (name: string) => `&PodResources{Name:${name},Namespace:ns,Containers:[]*ContainerResources{},}`;

const SAVINGS: Record<string, (text: string) => string | Buffer> = {
  'a byte-order mark': (text) => `\ufeff${text}`,
  'UTF-16 from PowerShell': (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}\r\n`, 'utf16le'),
  'big-endian UTF-16': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
  CRLF: (text) => text.replaceAll('\n', '\r\n'),
  'blank lines': (text) => `\n\n${text.replaceAll('\n', '\n\n')}\n\n`,
  'prompts around': (text) => `[root@gpu-7 ~]# cat reply\n${text}\n[root@gpu-7 ~]# `,
  "kubectl's notice above": (text) => `Defaulted container "agent" out of: agent, log\n${text}`,
  'a code fence': (text) => `Here it is:\n\n\`\`\`text\n${text}\n\`\`\`\n\nThanks.\n`,
  'a fence that touches it': (text) => `\`\`\`${text}\`\`\``,
  'colours and a window title': (text) => `\x1b]0;root@gpu-7\x07${text.replaceAll('G0', '\x1b[0;32mG0\x1b[0m')}`,
  'indentation as a whole': (text) => text.replaceAll(/^/gm, '    '),
  'no-break spaces': (text) => text.replaceAll(' ', '\u00a0'),
  gzip: (text) => gzipSync(text),
};

describe.each([
  ['JSON', JSON_TEXT],
  ['YAML', stringify(REPLY).trimEnd()],
  ['a snapshot', JSON.stringify(node(PODS), null, 2)],
])('%s', (_, text) => {
  it.each(Object.entries(SAVINGS))('reads the same with %s', async (_, save) => {
    expect((await read(save(text))).pods).toEqual(PODS);
  });
});

it.each([
  [
    'comments',
    JSON_TEXT.replace('"app",', '"app", // the "odd" one }')
      .replace('"idle",', '"idle", # it\'s [new')
      .replace('{', '{ /* x */'),
  ],
  ['a JSON log around it', JSON.stringify({ ts: 1, msg: 'got', resp: { pod_resources: REPLY.podResources } })],
  ['a trailing comma', JSON_TEXT.replace('"G0"', '"G0",')],
  [
    'grpcurl -v',
    `\nResolved method descriptor:\nrpc List ( .v1.ListPodResourcesRequest ) returns ( .v1.ListPodResourcesResponse );\n\nRequest metadata to send:\n(empty)\n\nResponse headers received:\ncontent-type: application/grpc\n\nResponse contents:\n${JSON_TEXT}\n\nResponse trailers received:\n(empty)\nSent 0 requests and received 1 response\n`,
  ],
  ['an earlier document before it', `{}\n${JSON.stringify({ podResources: [IDLE] })}${JSON_TEXT}`],
  ["jq's row of pods", `${JSON.stringify(APP, null, 2)}\n${JSON.stringify(IDLE, null, 2)}\n`],
  [
    'megabytes of other lines',
    `${'{"level":"info"}\n{ broken\nname: x\n{}\n'.repeat(50_000)}got ${JSON.stringify(REPLY)}\n{}\n`,
  ],
])('reads JSON with %s', async (_, text) => {
  expect((await read(text)).pods).toEqual(PODS);
});

it.each(['“G0”', '‘G0’'])('reads the quotes of %s in YAML as quotes', async (quoted) => {
  expect((await read(stringify(REPLY).replace('G0', quoted))).pods).toEqual(PODS);
});

it('reads {} as an empty node, and one pod as a part of a node', async () => {
  expect(await read('{}')).toMatchObject({ pods: [], filters: [] });
  for (const document of [APP, { pod_resources: APP }])
    expect(await read(document)).toMatchObject({ pods: [PODS[0]], filters: [{ pod: 'app' }] });
});

it.each([
  [`$ grpcurl unix:///k.sock v1alpha1.PodResourcesLister/List\n${JSON_TEXT}`, 'v1alpha1'],
  [`expected v1alpha pod resources to be empty, but got non-empty resources: [${gogoPod('a')}]`, 'v1alpha1'],
  ['ci-v1alpha-job INFO: v1PodResources.PodResources:[]', 'v1'],
  ['I0301 1 a.go:1] "got" api="v1alpha1" reply="pod_resources:{name:\\"a\\" namespace:\\"ns\\"}"', 'v1alpha1'],
])('takes the API version from the label in %j', async (text, api) => {
  expect((await read(text)).apis).toEqual([api]);
});

it('finds both of two dumps on one line', async () => {
  const slice = (name: string) => `[name:"${name}" namespace:"ns" containers:{name:"c"}]`;
  expect((await read(`v1alpha: ${slice('a')}, v1: ${slice('b')}`)).pods).toMatchObject([
    { name: 'b', listedBy: ['v1'] },
  ]);
});

it('tolerates the fields of a newer kubelet, with one note', async () => {
  const newer = { podResources: [APP, IDLE].map((each) => ({ ...each, uid: 'u' })), generation: '1' };
  const { pods, stderr } = await podresJson(['list', '-'], { input: JSON.stringify(newer) });
  expect(pods).toEqual(PODS);
  expect(stderr).toBe(
    'This version of podres ignored fields that it does not know: ListPodResourcesResponse.generation, PodResources.uid.\n',
  );
});

it('picks a dump by number or API, also from stdin, and lists them after a wrong pick', async () => {
  const input = ['a', 'b'].map((name) => `v1PodResources.PodResources:[${gogoPod(name)}]\n`).join('');
  expect((await podres(['list', '-@1', '-o', 'name'], { input })).stdout).toBe('ns/a\n');
  expect((await podres(['list', '-@v1', '-o', 'name'], { input })).stdout).toBe('ns/b\n');
  expect(await podres(['list', '-@v1alpha1'], { input })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('@2  v1, 1 pod, line 2'),
  });
});

it.each([
  ['no bytes', '', /0 bytes: the capture failed/],
  ['white space', ' \n', /only white space/],
  ['cut-off JSON', JSON_TEXT.slice(0, 90), /line \d: .*cut short/],
  ['JSON without its beginning', JSON_TEXT.split('\n').slice(2).join('\n'), /beginning is missing/],
  [
    'a last dump that is cut off',
    `v1PodResources.PodResources:[${gogoPod('a')}]\nv1PodResources.PodResources:[&PodRes`,
    /line 2: .*cut short/,
  ],
  [
    "grpcurl's error",
    'ERROR:\n  Code: Unavailable\n  Message: connection refused\n',
    /saved error.*Unavailable.*connection refused/,
  ],
  ['a dial error', 'Failed to dial target host "unix:///k.sock": context deadline exceeded\n', /saved error/],
  ['unrelated JSON', '{"name":"podres","version":"1.0.0"}', /line 1: this document is not about/],
  ['unrelated text', 'Dear all,\nthe node is down.\n', /no line of it begins a dump/],
  [
    'a wrong type',
    JSON_TEXT.replace('"G0"', '7'),
    /containers\[0\].devices\[0\].deviceIds\[0\]: expected a string, found a number/,
  ],
  ['a pod without a namespace', '{"podResources":[{"name":"a","containers":[]}]}', /pod a: its namespace is missing/],
  ['a pod list', '{"kind":"List","items":[{"kind":"Pod","metadata":{"name":"a"}}]}', /pod list.*\n.*--with/],
  ['a report', '{"kind":"Report","formatVersion":1,"findings":[]}', /does not describe a whole node/],
  ["a snapshot's pods alone", JSON.stringify(PODS), /does not describe a whole node/],
  ['a newer snapshot', '{"kind":"Snapshot","formatVersion":2}', /formatVersion 2/],
  ['a snapshot without pods', JSON.stringify({ ...node([]), pods: undefined }), /\.pods is missing/],
  ['cut-off gzip', gzipSync(JSON_TEXT).subarray(0, 40), /gzip data is cut short.*\n.*download the file again/],
  [
    'gzip that expands to 4 GiB',
    Buffer.concat(Array(256).fill(gzipSync(Buffer.alloc(2 ** 24)))),
    /limit of 256 MiB once decompressed\n.*zgrep/,
  ],
  ['deep JSON', '['.repeat(100_000), /limit of 64/],
  ['deep YAML', `podResources: ${'['.repeat(100_000)}`, /limit of 64/],
  ['deep YAML lists', `podResources:\n${'- '.repeat(100_000)}a`, /limit of 64/],
  ['YAML that multiplies itself', `podResources: [&a [1], ${'*a, '.repeat(1000)}]`, /aliases exceeded/],
  ['deep protobuf text', `pod_resources:{name:"a" ${'x:{'.repeat(100_000)}`, /limit of 64/],
  ['deep gogo text', '&PodResources{A:'.repeat(100_000), /limit of 64/],
  [
    'a vast CPU set',
    '{"policyName":"static","defaultCpuSet":"0-4294967295"}',
    /CPU ID 4294967295 is outside the limit of 0 to 65,535/,
  ],
  ['a vast CPU ID', JSON.stringify({ ...IDLE, cpuIds: ['65536'] }), /65,535/],
  [
    'many vast CPU sets',
    { policyName: 'static', defaultCpuSet: '0', entries: { u1: { ...Array(5).fill('1-65535') } } },
    /limit of 262,144 CPUs/,
  ],
  ['too many dumps', gzipSync('{}\n'.repeat(2_000_000)), /limit of 200,000 dumps/],
  ['too many escapes in YAML', `podResources: "${'\\n'.repeat(1_000_001)}"`, /limit of 1,000,000 escapes/],
  ['too many escapes in JSON with a comment', `{/**/"a":"${'\\n'.repeat(1_000_001)}"}`, /limit of 1,000,000 escapes/],
  ['too many escapes in a JSON string', { name: '\n'.repeat(1_000_001) }, /limit of 1,000,000 escapes/],
  ['too many escapes in protobuf text', `pod_resources:{name:"${'\\1'.repeat(1_000_001)}"}`, /1,000,000 escapes/],
  ['curly quotes in JSON', JSON_TEXT.replace('"G0"', '“G0”'), /curly quotes/],
  ['UTF-16 without a mark', Buffer.from(JSON_TEXT, 'utf16le'), /iconv -f UTF-16LE/],
  ['the same in big-endian', Buffer.from(JSON_TEXT, 'utf16le').swap16(), /iconv -f UTF-16BE/],
  ['zip', Buffer.from('504b030414000000', 'hex'), /a zip archive[\s\S]*unzip/],
  ['xz', Buffer.from('fd377a585a000004', 'hex'), /xz -dk FILE/],
  ['zstd', Buffer.from('28b52ffd2403', 'hex'), /zstd -dk FILE/],
  ['bzip2', 'BZh91AY&SY', /bzip2 -dk FILE/],
  ['tar.gz', gzipSync(`${'a.json'.padEnd(257, '\0')}ustar\0`), /a tar archive[\s\S]*tar -xf/],
  ['protobuf from a terminal', '\r\n\x07\r\n\x01a\x12\x02ns', /through a terminal.*\n.*without -t/],
  [
    "kubectl's table",
    '$ kubectl get pods\nNAME   READY   STATUS\napp    1/1     Running\n',
    /table from `kubectl get`[\s\S]*-o json/,
  ],
  [
    'kubectl describe, whatever its annotations hold',
    `Name:         app\nNamespace:    ns\nAnnotations:  a:\n                ${JSON.stringify(APP)}\nStatus:       Running\n`,
    /output of `kubectl describe`[\s\S]*-o json/,
  ],
  [
    "JSON behind a journal's prefix",
    JSON.stringify(node(PODS), null, 2).replaceAll(/^/gm, 'Dec 25 10:00:00 node-1 dump.sh[123]: '),
    /behind a log's prefix[\s\S]*cut -c 38- FILE/,
  ],
  ["the kubelet's log", 'Dec 25 10:00:00 node-1 kubelet[123]: started\n', /kubelet's log.*\n.*--with/],
])('refuses %s, naming the cause', async (_, content, message) => {
  expect(await refusalOf(content)).toMatch(message);
});

it('takes a log alone only if it ends with a kubelet that refuses its checkpoint', async () => {
  const line =
    'Mar 04 10:00:07 n0 kubelet[7]: E0304 10:00:07.118000       7 cpu_manager.go:224] "Could not initialize checkpoint manager, please drain node and remove policy state file" err="could not restore state from checkpoint: configured policy \\"static\\" differs from state checkpoint policy \\"none\\", please drain this node and delete the CPU manager checkpoint file \\"/var/lib/kubelet/cpu_manager_state\\" before restarting Kubelet"\n';
  expect(brief(check(await read(line)).findings)).toEqual([expect.stringMatching(/^fault /)]);
});

it('names the file that it refuses, and prints a name in it as text', async () => {
  const input = { podResources: [{ name: 'a\n  All is well\u200f\u200e\u061c', containers: [] }] };
  expect(await podres(['list', 'input'], { cwd: scratch({ input }) })).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringMatching(/^podres: input: pod a\\u000a {2}All is well\\u200f\\u200e\\u061c: its namespace/),
  });
});

it('reaches a whole document before a damaged one only when it is picked', async () => {
  const cwd = scratch({ two: `${JSON_TEXT}\n${JSON_TEXT.slice(0, 90)}` });
  expect((await podres(['list', 'two'], { cwd })).status).toBe(2);
  expect((await podresJson(['list', 'two@1'], { cwd })).pods).toEqual(PODS);
});

it('takes only {} as evidence that nothing is allocatable', async () => {
  const cwd = scratch({ reply: REPLY, object: '{}', array: '[]' });
  const runs = ['object', 'array', 'object@v1alpha1'].map((file) =>
    podres(['check', 'reply', '--with', file], { cwd }),
  );
  expect((await Promise.all(runs)).map(({ status }) => status)).toEqual([1, 0, 0]);
});

it('refuses more than 256 MiB from a file or a stream', async () => {
  const cwd = scratch({ huge: '' });
  truncateSync(`${cwd}/huge`, 300 * 2 ** 20);
  for (const file of ['huge', '/dev/zero']) {
    expect(await podres(['list', file], { cwd })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('limit of 256 MiB'),
    });
  }
});

it.each([
  [
    'CPU v3',
    { policyName: 'static', defaultCpuSet: '0', podEntries: { u1: { cpuSet: '1-2' } }, entries: { u1: { main: '1' } } },
    { uid: 'u1', cpuIds: [1, 2], containers: [{ name: 'main', cpuIds: [1] }] },
  ],
  [
    'CPU v2, with containers named as the members of any object are',
    { policyName: 'static', defaultCpuSet: '0', entries: { u1: { constructor: '1', prototype: '2' } } },
    {
      containers: [
        { name: 'constructor', cpuIds: [1] },
        { name: 'prototype', cpuIds: [2] },
      ],
    },
  ],
  [
    'memory v3, whose data counts',
    {
      policyName: 'Static',
      machineState: {},
      data: JSON.stringify({
        policyName: 'Static',
        podEntries: { u1: { memoryBlocks: [{ numaAffinity: [1], type: 'memory', size: 8 }] } },
      }),
    },
    { uid: 'u1', memory: [{ type: 'memory', bytes: 8, numaNodes: [1] }] },
  ],
  [
    'DRA before 1.31',
    {
      version: 'v1',
      entries: [
        { ClassName: 'gpu', ClaimName: 'c', Namespace: 'ns', PodUIDs: { u1: {} }, CDIDevices: { d: ['a.io/gpu=0'] } },
      ],
      checksum: 1,
    },
    {
      uid: 'u1',
      containers: [{ name: null, claims: [{ className: 'gpu', devices: [{ device: null, cdi: ['a.io/gpu=0'] }] }] }],
    },
  ],
])('reads the checkpoint format %s', async (_, document, expected) => {
  expect((await read(document)).pods).toMatchObject([expected]);
});

describe('a pod list', () => {
  const SECRET = 'hunter2-secret';
  const POD_OBJECT = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: 'app',
      namespace: 'ns',
      uid: 'u1',
      annotations: {
        'kubectl.kubernetes.io/last-applied-configuration': `{"kind":"Pod","metadata":{"name":"${SECRET}"}}\n`,
      },
    },
    spec: {
      containers: [
        { name: 'main', args: [SECRET], env: [{ name: 'KEY', value: SECRET }], resources: { limits: { [GPU]: '1k' } } },
      ],
    },
    status: { phase: 'Running', message: SECRET },
  };
  const LIST = { apiVersion: 'v1', items: [POD_OBJECT], kind: 'List' };

  it.each([
    ['JSON', JSON.stringify(LIST)],
    ['YAML', stringify(LIST, { indentSeq: false })],
    ['one Pod', stringify(POD_OBJECT)],
  ])('as %s gives the UID, the phase and the requests', async (_, input) => {
    const { pods, podList } = await podresJson(['list', 'reply', '--with', '-'], {
      cwd: scratch({ reply: REPLY }),
      input,
    });
    expect(pods[0]).toMatchObject({ uid: 'u1', phase: 'Running' });
    expect(podList).toMatchObject([{ containers: [{ requests: [{ resource: GPU, count: 1000 }] }] }]);
  });

  it('takes every valid quantity, and one odd pod does not void it', async () => {
    const quantities = ['+1', '1E3', '1e+3', '1.', 'many'];
    const items = quantities.map((quantity, index) => ({
      ...POD_OBJECT,
      metadata: { name: `p${index}`, namespace: 'ns' },
      spec: { containers: [{ name: 'main', resources: { limits: { [GPU]: quantity } } }] },
    }));
    const [{ evidenceValue }] = await dumpsOfBytes(Buffer.from(JSON.stringify({ ...LIST, items })));
    expect(evidenceValue.value.map(({ containers }) => containers[0].requests[0]?.count)).toEqual([
      1,
      1000,
      1000,
      1,
      undefined,
    ]);
  });

  it("lets no secret of its own or of a checkpoint's AllocResp reach any output", async () => {
    const encoded = Buffer.from(SECRET).toString('base64');
    const checkpoint = JSON.stringify(deviceCheckpoint({ u1: ['G0'] })).replace(
      '"AllocResp":""',
      `"AllocResp":"${encoded}"`,
    );
    const kubelet = await standIn(node(PODS), {
      files: { 'var/lib/kubelet/device-plugins/kubelet_internal_checkpoint': checkpoint },
    });
    const cwd = scratch({
      'before.json': node([]),
      pods: LIST,
      'broken.yaml': stringify(LIST).replace(`value: ${SECRET}`, `value: ${SECRET}: [`),
      'broken.json': JSON.stringify(LIST).replace('"name":"app"', `"name":{"a":"${SECRET}"}`),
      'odd.json': JSON.stringify(LIST).replace('"1k"', `{"a":"${SECRET}"}`),
    });
    const commands = ['list', 'get app', 'devices', 'check', 'diff before'].flatMap((command) => [
      `${command} -o wide`,
      `${command} -o json`,
    ]);
    const runs = [
      ...[...commands, 'snapshot -'].map((command) => `${command} --with pods`),
      'list --with broken.yaml',
      'list --with broken.json',
      'list --with odd.json',
    ];
    for (const run of runs) {
      const { status, stdout, stderr } = await podres([...run.split(' '), ...kubelet.flags], { cwd });
      expect(status === 2, `${run}: ${stderr}`).toBe(run.includes('broken'));
      expect(stdout + stderr).not.toMatch(new RegExp(`${SECRET}|${encoded}`));
    }
  });
});
