// Usage: npm run bench [-- PATTERN]. Prints a Markdown table; the status is 1 if a budget is missed.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { loadSync, type ServiceDefinition } from '@grpc/proto-loader';
import type { Snapshot } from '../../src/model/snapshot.ts';
import { toJson } from '../../src/render/data.ts';
import { answersOf } from '../../src/replay/answers.ts';
import { serveKubelet } from '../../src/replay/server.ts';
import { benchNode } from './nodes.ts';
import { HEADER, LINEAR, mebibytes, type Program, seconds, sizeRow, timeRow, times } from './row.ts';

const TOOLS = {
  grpcurl: 'micromamba create -p DIR -c conda-forge grpcurl, then put DIR/bin on PATH',
  jq: 'the package jq',
  time: 'GNU time, the package time',
};
for (const [tool, source] of Object.entries(TOOLS)) {
  if (!spawnSync(tool, ['--version']).error) continue;
  console.error(`The benchmark needs ${tool} (${source}).`);
  process.exit(2);
}

const directory = mkdtempSync(join(tmpdir(), 'podres-bench-'));
const socket = join(directory, 'kubelet.sock');
const services = loadSync(['proto/v1.proto', 'proto/v1alpha1.proto']);
const methods = ['v1', 'v1alpha1'].flatMap((api) =>
  Object.values(services[`${api}.PodResourcesLister`] as ServiceDefinition),
);

interface Size {
  name: string;
  socket: string;
  file: string;
}

const stops: (() => void)[] = [];

/** The replies are encoded once, so that the server's work is not what is measured. */
async function prepare(name: string, node: Snapshot): Promise<Size> {
  const size = { name, socket: `${socket}${stops.length}`, file: join(directory, `${stops.length}.json`) };
  const served = methods.filter(({ path }) => !path.endsWith('/Get'));
  const replies = new Map(
    served.map(({ path, responseSerialize }) => [path, responseSerialize(answersOf(node)(path, {}))]),
  );
  stops.push((await serveKubelet(size.socket, (path) => replies.get(path) ?? {})).stop);
  // An old socket, or podres would wait for the kubelet to hold still.
  utimesSync(size.socket, 0, 0);
  writeFileSync(size.file, toJson(node));
  return size;
}

function fleetOf(count: number): string {
  const path = join(directory, `fleet-${count}`);
  const text = toJson(benchNode(110, 60));
  mkdirSync(path);
  for (let index = 0; index < count; index++) writeFileSync(join(path, `node-${index}.json`), text);
  return path;
}

const small = await prepare('110 pods', benchNode(110, 60));
const medium = await prepare('1,100 pods', benchNode(1100, 600));
const large = await prepare('11,000 pods', benchNode(11_000, 6000));
const tokens = await prepare('10,000 devices', benchNode(110, 10_000));
const manyTokens = await prepare('100,000 devices', benchNode(110, 100_000));

const executable = join(directory, 'podres');
const RUNTIMES = { Node: [process.execPath, 'bin/podres.cjs'], executable: [executable] };
type Runtime = keyof typeof RUNTIMES;

function podres(runtime: Runtime, work: string, size: Size): Program {
  const source = work === 'diff' ? [size.file, size.file] : ['--socket', size.socket];
  return {
    name: `${runtime}, \`${work}\`, ${size.name}`,
    command: [...RUNTIMES[runtime], ...work.split(' '), ...source],
  };
}

function grpcurl({ socket }: Size): Program {
  const flags = '-plaintext -max-msg-sz 268435456 -proto proto/v1.proto'.split(' ');
  return { name: 'grpcurl', command: ['grpcurl', ...flags, `unix://${socket}`, 'v1.PodResourcesLister/List'] };
}

function grpcurlAndJq(filter: string, size: Size): Program {
  return { name: 'grpcurl and jq', command: ['sh', '-c', `"$@" | jq -r '${filter}'`, 'sh', ...grpcurl(size).command] };
}

const JQ_NAMES = '.podResources[] | .namespace + "/" + .name';
const JQ_TABLE = '.podResources[] | [.namespace, .name, (.containers[].devices[]?.deviceIds[])] | @tsv';
const BARE_NODE: Program = { name: '`node -e 0`', command: [process.execPath, '-e', '0'] };

/** The least that a diff of two directories has to do. */
const READ_AND_PARSE = `for (const directory of process.argv.slice(1))
  for (const file of fs.readdirSync(directory)) JSON.parse(fs.readFileSync(path.join(directory, file), 'utf8'));`;

async function executableRows(): Promise<void> {
  sizeRow('executable, size', executable, 120);
  await timeRow(podres('executable', 'list -o name', small), grpcurlAndJq(JQ_NAMES, small), 21, times(1.2));
  await timeRow(podres('executable', 'list', small), grpcurlAndJq(JQ_TABLE, small), 21);
  await timeRow(podres('executable', 'list -o json', small), grpcurl(small), 21);
  await timeRow(podres('executable', 'list -o json', manyTokens), grpcurl(manyTokens), 7, times(0.2), mebibytes(350));
}

async function startUpRows(): Promise<void> {
  await timeRow({ name: 'Node, `--help`', command: [...RUNTIMES.Node, '--help'] }, BARE_NODE, 21, times(2.2));
  await timeRow(podres('Node', 'diff', small), BARE_NODE, 21, times(2.2));
  await timeRow(podres('Node', 'list -o json', small), BARE_NODE, 21, times(3.5));
  await timeRow(podres('Node', 'list', small), BARE_NODE, 21, times(3));
}

async function grpcurlRows(): Promise<void> {
  for (const size of [small, medium, large]) await timeRow(podres('Node', 'list -o json', size), grpcurl(size), 7);
  await timeRow(podres('Node', 'list -o json', manyTokens), grpcurl(manyTokens), 7, times(0.6), mebibytes(350));
  for (const size of [small, manyTokens]) await timeRow(podres('Node', 'list', size), grpcurlAndJq(JQ_TABLE, size), 5);
}

async function growthRows(): Promise<void> {
  const steps = [
    [medium, small],
    [large, medium],
    [manyTokens, tokens],
  ] as const;
  for (const work of ['list', 'devices', 'check', 'diff']) {
    for (const [size, tenth] of steps) {
      await timeRow(podres('Node', work, size), { ...podres('Node', work, tenth), name: tenth.name }, 5, LINEAR);
    }
  }
}

async function fleetRow(): Promise<void> {
  const fleet = fleetOf(1000);
  await timeRow(
    { name: 'Node, `diff`, 1,000 nodes of 110 pods', command: [...RUNTIMES.Node, 'diff', fleet, fleet] },
    { name: 'reading and parsing the files', command: [process.execPath, '-e', READ_AND_PARSE, fleet, fleet] },
    3,
    times(3),
    seconds(10),
    mebibytes(200),
  );
}

try {
  execFileSync('node_modules/.bin/tsx', ['scripts/executable.ts', '--out', executable]);
  console.log(
    `Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB\n`,
  );
  console.log(HEADER);
  for (const rows of [executableRows, startUpRows, grpcurlRows, growthRows, fleetRow]) await rows();
} finally {
  for (const stop of stops) stop();
  rmSync(directory, { recursive: true });
}
