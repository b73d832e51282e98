// Usage: npm run bench [-- PATTERN] [--against CHECKOUT]. Prints a Markdown table; the status is 1 if a budget is missed.
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import type { Snapshot } from '../../src/model/schema/snapshot.ts';
import { compile } from '../bun.ts';
import { writeBundle } from '../bundle.ts';
import { clusterRows } from './cluster.ts';
import { costOf, type Program } from './measure.ts';
import { acrossRestart, benchNode, claimsNode } from './nodes.ts';
import {
  EXECUTABLE,
  HEADER,
  idleRow,
  isWanted,
  LAUNCHER,
  LINEAR,
  mebibytes,
  OTHER_BUILD,
  OTHER_EXECUTABLE,
  seconds,
  sizeRow,
  timeRow,
  times,
} from './row.ts';
import { callsDuring, clearStage, pathFor, type Size, stageFile, stageFleet, stageNode } from './stage.ts';

const TOOLS = {
  grpcurl: 'micromamba create -p DIR -c conda-forge grpcurl, then put DIR/bin on PATH',
  jq: 'the package jq',
  kubectl: 'the package kubernetes-client',
  time: 'GNU time, the package time',
};
for (const [tool, source] of Object.entries(TOOLS)) {
  if (!spawnSync(tool, ['--help']).error) continue;
  console.error(`The benchmark needs ${tool} (${source}).`);
  clearStage();
  process.exit(2);
}

const small = await stageNode('110 pods', benchNode(110, 60));
const full = await stageNode('250 containers', benchNode(250, 136));
const manyDevices = await stageNode('100,000 devices', benchNode(110, 100_000));

const bareCalls = pathFor('bare-calls');
/** The same, with what podres's build does to grpc-js. It shows what podres's own work costs. */
const tunedCalls = pathFor('tuned-calls');
const ON_NODE = [process.execPath, LAUNCHER];

function podres(work: string, { name, socket }: Size): Program {
  return { name: `\`${work}\`, ${name}`, command: [EXECUTABLE, ...work.split(' '), '--socket', socket] };
}

function withRuntime({ name, command }: Program, { runtimeSocket }: Size, ...flags: string[]): Program {
  return { name: `${name}, with the runtime`, command: [...command, '--runtime-endpoint', runtimeSocket, ...flags] };
}

function grpcurl({ socket }: Size): Program {
  const flags = '-plaintext -max-msg-sz 268435456 -proto proto/v1.proto'.split(' ');
  return { name: 'grpcurl', command: ['grpcurl', ...flags, `unix://${socket}`, 'v1.PodResourcesLister/List'] };
}

function grpcurlAndJq(size: Size): Program {
  const script = `"$@" | jq -r '.podResources[] | .namespace + "/" + .name'`;
  return { name: 'grpcurl and jq', command: ['sh', '-c', script, 'sh', ...grpcurl(size).command] };
}

/** The calls are those that the stand-ins got from a run of podres, so the two cannot drift apart. */
async function grpcAlone({ name, command }: Program): Promise<Program> {
  const steps = await callsDuring(() => costOf(command));
  const file = `${pathFor(name)}-calls.json`;
  writeFileSync(file, JSON.stringify(steps));
  const count = steps.flatMap(({ requests }) => requests).length;
  return { name: `grpc-js alone, ${count === 1 ? 'that call' : `those ${count} calls`}`, command: [bareCalls, file] };
}

function tuned({ command: [, ...args] }: Program): Program {
  return { name: 'the same, built like podres', command: [tunedCalls, ...args] };
}

async function nodeRows(): Promise<void> {
  const names = podres('list -o name', small);
  const floor = await grpcAlone(names);
  await timeRow(names, floor, 41, times(1.38));
  await timeRow(names, tuned(floor), 21);
  await timeRow(names, grpcurlAndJq(small), 21);
  // The requirement fails the row if the runtime was not read after all.
  const check = withRuntime(podres('check', full), full, '--require', 'runtime');
  await timeRow(check, await grpcAlone(check), 21, times(2.15));
  const json = podres('list -o json', manyDevices);
  await timeRow(json, grpcurl(manyDevices), 9, times(0.2), mebibytes(350));
  await timeRow(
    podres('check', manyDevices),
    { ...json, name: '`list -o json` of them' },
    9,
    times(6.7),
    mebibytes(400),
  );
}

async function startUpRows(): Promise<void> {
  const bare = { name: '`node -e 0`', command: [process.execPath, '-e', '0'] };
  const file = stageFile('110 pods', benchNode(110, 60));
  const rows: [work: string, source: string[], limit: number][] = [
    ['--help', [], 2.2],
    ['diff', [file, file], 2.88],
    ['list -o json', ['--socket', small.socket], 3.5],
    ['list', ['--socket', small.socket], 3],
  ];
  for (const [work, source, limit] of rows) {
    const command = [...ON_NODE, ...work.split(' '), ...source];
    await timeRow({ name: `Node, a short \`${work}\``, command }, bare, 21, times(limit));
  }
}

/** The least that a diff of two directories has to do. */
const READ_AND_PARSE = `for (const directory of process.argv.slice(1))
  for (const file of fs.readdirSync(directory)) JSON.parse(fs.readFileSync(path.join(directory, file), 'utf8'));`;

async function fleetRow(): Promise<void> {
  const name = 'Node, `diff`, 1,000 nodes of 110 pods';
  if (!isWanted(name)) return;
  const nodes = Array.from({ length: 1000 }, (_, index) =>
    acrossRestart({ ...benchNode(110, 60, index * 110), node: `node-${index}` }),
  );
  const sides = [
    stageFleet(
      'before',
      nodes.map(([before]) => before),
    ),
    stageFleet(
      'after',
      nodes.map(([, after]) => after),
    ),
  ];
  await timeRow(
    { name, command: [...ON_NODE, 'diff', ...sides] },
    { name: 'reading and parsing the files', command: [process.execPath, '-e', READ_AND_PARSE, ...sides] },
    7,
    times(7.55),
    seconds(10),
    mebibytes(200),
  );
}

const GROWTH: [what: string, count: number, nodeOf: (count: number) => Snapshot][] = [
  ['pods', 11_000, (count: number): Snapshot => benchNode(count, (count * 60) / 110)],
  ['devices', 100_000, (count: number): Snapshot => benchNode(110, count)],
  ['claims', 10_000, claimsNode],
];

function sourcesOf(work: string, [before = '', after = '']: string[]): string[] {
  if (work === 'diff') return [before, after];
  return work === 'devices' ? ['--from', after] : [after];
}

async function growthRows(): Promise<void> {
  for (const [what, count, nodeOf] of GROWTH) {
    const nameOf = (work: string): string => `Node, \`${work}\`, a file of ${count.toLocaleString('en')} ${what}`;
    const works = ['list', 'devices', 'check', 'diff'].filter((work) => isWanted(nameOf(work)));
    if (works.length === 0) continue;
    const [all = [], tenth = []] = [count, count / 10].map((size) =>
      acrossRestart(nodeOf(size)).map((side, index) => stageFile(`${size} ${what} ${index}`, side)),
    );
    for (const work of works) {
      const on = (sides: string[]): string[] => [...ON_NODE, work, ...sourcesOf(work, sides)];
      await timeRow(
        { name: nameOf(work), command: on(all) },
        { name: 'a tenth of them', command: on(tenth) },
        3,
        LINEAR,
      );
    }
  }
}

try {
  compile('dist/podres.cjs', process.arch, EXECUTABLE);
  if (OTHER_BUILD !== undefined) compile(join(OTHER_BUILD, 'dist/podres.cjs'), process.arch, OTHER_EXECUTABLE);
  await writeBundle('scripts/bench/bare-calls.ts', `${bareCalls}.cjs`, []);
  await writeBundle('scripts/bench/bare-calls.ts', `${tunedCalls}.cjs`);
  for (const program of [bareCalls, tunedCalls]) compile(`${program}.cjs`, process.arch, program);
  console.log(
    `Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB\n`,
  );
  console.log(HEADER);
  sizeRow('size', EXECUTABLE, 120);
  await nodeRows();
  await startUpRows();
  await fleetRow();
  await clusterRows();
  // The watch warms up while the growth rows run, whose budgets are wide.
  await idleRow(withRuntime(podres('watch', small), small), { percent: 2, mib: 120 }, growthRows());
} finally {
  clearStage();
}
