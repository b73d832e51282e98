// Usage: npm run bench [-- PATTERN]. Prints a Markdown table; the status is 1 if a budget is missed.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { loadSync, type ServiceDefinition } from '@grpc/proto-loader';
import type { Snapshot } from '../../src/model/snapshot.ts';
import { toJson } from '../../src/render/data.ts';
import { answersOf } from '../../src/replay/answers.ts';
import { serveKubelet } from '../../src/replay/server.ts';
import { measurePair, type Pairing } from './measure.ts';
import { benchNode } from './nodes.ts';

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

const podres = (...args: string[]): string[] => [process.execPath, 'bin/podres.cjs', ...args];
const listJson = (size: Size): string[] => podres('list', '-o', 'json', '--socket', size.socket);
const grpcurl = (size: Size): string[] => [
  ...'grpcurl -plaintext -max-msg-sz 268435456 -proto proto/v1.proto'.split(' '),
  `unix://${size.socket}`,
  'v1.PodResourcesLister/List',
];
const JQ_TABLE = '.podResources[] | [.namespace, .name, (.containers[].devices[]?.deviceIds[])] | @tsv';
const grpcurlAndJq = (size: Size): string[] => ['sh', '-c', `"$@" | jq -r '${JQ_TABLE}'`, 'sh', ...grpcurl(size)];
const BARE_NODE = [process.execPath, '-e', '0'];

const WORK: Record<string, (size: Size) => string[]> = {
  list: (size: Size) => podres('list', '--socket', size.socket),
  devices: (size: Size) => podres('devices', '--socket', size.socket),
  check: (size: Size) => podres('check', '--socket', size.socket),
  diff: (size: Size) => podres('diff', size.file, size.file),
};

const BUDGETS = {
  none: ['', (): boolean => true],
  live: ['3.5×', ({ ratio }: Pairing): boolean => ratio.ms <= 3.5],
  offline: ['2.2×', ({ ratio }: Pairing): boolean => ratio.ms <= 2.2],
  big: ['0.6×, 350 MiB', ({ ratio, subject }: Pairing): boolean => ratio.ms <= 0.6 && subject.mib <= 350],
  linear: ['12×', ({ ratio }: Pairing): boolean => ratio.ms <= 12 && ratio.mib <= 12],
  fleet: ['10 s, 500 MiB', ({ subject }: Pairing): boolean => subject.ms <= 10_000 && subject.mib <= 500],
} as const;

async function row(
  work: string,
  subject: string[],
  beside: string,
  reference: string[],
  pairs: number,
  budget: keyof typeof BUDGETS,
): Promise<void> {
  if (!new RegExp(process.argv[2] ?? '').test(work)) return;
  const result = await measurePair(subject, reference, pairs);
  const [limit, holds] = BUDGETS[budget];
  if (!holds(result)) process.exitCode = 1;
  const [own, other] = [result.subject, result.reference].map(
    ({ ms, mib }) => `${ms.toFixed(0)} ms, ${mib.toFixed(0)} MiB`,
  );
  console.log(
    `| ${work} | ${own} | ${beside} | ${other} | ${result.ratio.ms.toFixed(2)}× | ${limit}${holds(result) ? '' : ' MISSED'} |`,
  );
}

try {
  console.log(
    `Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB\n`,
  );
  console.log('| Work | podres | Beside | Its cost | Time ratio | Budget |\n|---|---|---|---|---|---|');
  await row('`--help`', podres('--help'), '`node -e 0`', BARE_NODE, 21, 'offline');
  await row(
    '`diff` of two files, 110 pods',
    podres('diff', small.file, small.file),
    '`node -e 0`',
    BARE_NODE,
    21,
    'offline',
  );
  await row('`list -o json`, 110 pods', listJson(small), '`node -e 0`', BARE_NODE, 21, 'live');
  for (const size of [small, medium, large, manyTokens]) {
    await row(
      `\`list -o json\`, ${size.name}`,
      listJson(size),
      'grpcurl',
      grpcurl(size),
      7,
      size === manyTokens ? 'big' : 'none',
    );
  }
  for (const size of [small, manyTokens]) {
    await row(
      `\`list\`, ${size.name}`,
      podres('list', '--socket', size.socket),
      'grpcurl and jq',
      grpcurlAndJq(size),
      5,
      'none',
    );
  }
  for (const [name, command] of Object.entries(WORK)) {
    for (const [size, tenth] of [
      [medium, small],
      [large, medium],
      [manyTokens, tokens],
    ] as const) {
      await row(`\`${name}\`, ${size.name}`, command(size), tenth.name, command(tenth), 5, 'linear');
    }
  }
  const [fleet, tenth] = [fleetOf(1000), fleetOf(100)];
  await row(
    '`diff`, 1,000 nodes of 110 pods',
    podres('diff', fleet, fleet),
    '100 nodes',
    podres('diff', tenth, tenth),
    3,
    'fleet',
  );
} finally {
  for (const stop of stops) stop();
  rmSync(directory, { recursive: true });
}
