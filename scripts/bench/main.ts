// Usage: npm run bench [-- PATTERN]. Prints a Markdown table; the status is 1 if a budget is missed.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { clusterRows } from './cluster.ts';
import { runningContainers } from './containers.ts';
import { benchNode } from './nodes.ts';
import { HEADER, idleRow, LINEAR, mebibytes, type Program, seconds, sizeRow, timeRow, times } from './row.ts';
import { clearStage, directory, type Size, stageFleet, stageNode } from './stage.ts';

const TOOLS = {
  grpcurl: 'micromamba create -p DIR -c conda-forge grpcurl, then put DIR/bin on PATH',
  jq: 'the package jq',
  time: 'GNU time, the package time',
};
for (const [tool, source] of Object.entries(TOOLS)) {
  if (!spawnSync(tool, ['--version']).error) continue;
  console.error(`The benchmark needs ${tool} (${source}).`);
  clearStage();
  process.exit(2);
}

const small = await stageNode('110 pods', benchNode(110, 60));
const fullNode = benchNode(250, 136);
const full = await stageNode('250 containers', fullNode);
const medium = await stageNode('1,100 pods', benchNode(1100, 600));
const large = await stageNode('11,000 pods', benchNode(11_000, 6000));
const tokens = await stageNode('10,000 devices', benchNode(110, 10_000));
const manyTokens = await stageNode('100,000 devices', benchNode(110, 100_000));

const executable = join(directory, 'podres');
const BUILDS = { Node: [process.execPath, 'bin/podres.cjs'], executable: [executable] };
type Build = keyof typeof BUILDS;
const BUILD_NAMES = Object.keys(BUILDS) as Build[];

function podres(build: Build, work: string, size: Size): Program {
  const source = work === 'diff' ? [size.file, size.file] : ['--socket', size.socket];
  return {
    name: `${build}, \`${work}\`, ${size.name}`,
    command: [...BUILDS[build], ...work.split(' '), ...source],
  };
}

function withRuntime({ name, command }: Program, { runtimeSocket }: Size): Program {
  return { name: `${name}, with the runtime`, command: [...command, '--runtime-endpoint', runtimeSocket] };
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
  await timeRow(podres('executable', 'list -o json', manyTokens), grpcurl(manyTokens), 5, times(0.2), mebibytes(350));
}

async function startUpRows(): Promise<void> {
  await timeRow({ name: 'Node, `--help`', command: [...BUILDS.Node, '--help'] }, BARE_NODE, 21, times(2.2));
  await timeRow(podres('Node', 'diff', small), BARE_NODE, 21, times(2.2));
  await timeRow(podres('Node', 'list -o json', small), BARE_NODE, 21, times(3.5));
  await timeRow(podres('Node', 'list', small), BARE_NODE, 21, times(3));
}

async function runtimeRows(): Promise<void> {
  for (const build of BUILD_NAMES) {
    const check = podres(build, 'check', full);
    // The gate fails the row if the runtime was not read after all.
    const { name, command } = withRuntime(check, full);
    const gated = { name, command: [...command, '--require', 'runtime'] };
    await timeRow(gated, { ...check, name: 'without the runtime' }, 11, times(2));
  }
}

/** How much of the runtime's cost is grpc-js and Node's HTTP/2, and so out of podres's hands. */
async function bareCallsRow(): Promise<void> {
  const outfile = join(directory, 'bare-calls.cjs');
  buildSync({ entryPoints: ['scripts/bench/bare-calls.ts'], bundle: true, platform: 'node', outfile });
  const ids = runningContainers(fullNode).map(({ id }) => id);
  const command = [process.execPath, outfile, full.runtimeSocket];
  await timeRow(
    { name: 'grpc-js alone, the calls about 250 containers', command: [...command, ...ids] },
    { name: 'one such call', command: [...command, ...ids.slice(0, 1)] },
    11,
  );
}

async function grpcurlRows(): Promise<void> {
  for (const size of [small, medium, large]) await timeRow(podres('Node', 'list -o json', size), grpcurl(size), 7);
  await timeRow(podres('Node', 'list -o json', manyTokens), grpcurl(manyTokens), 5, times(0.6), mebibytes(350));
  for (const size of [small, manyTokens]) await timeRow(podres('Node', 'list', size), grpcurlAndJq(JQ_TABLE, size), 3);
}

async function growthRows(): Promise<void> {
  const steps = [
    [medium, small],
    [large, medium],
    [manyTokens, tokens],
  ] as const;
  for (const work of ['list', 'devices', 'check', 'diff']) {
    for (const [size, tenth] of steps) {
      await timeRow(podres('Node', work, size), { ...podres('Node', work, tenth), name: tenth.name }, 3, LINEAR);
    }
  }
}

/** The watches warm up while the growth rows run, whose budgets are wide. */
async function growthAndIdleRows(): Promise<void> {
  const watches = BUILD_NAMES.map((build) => withRuntime(podres(build, 'watch', small), small));
  await Promise.all([growthRows(), ...watches.map((watch) => idleRow(watch, { percent: 2, mib: 120 }))]);
}

async function fleetRow(): Promise<void> {
  const fleet = stageFleet(1000, benchNode(110, 60));
  await timeRow(
    { name: 'Node, `diff`, 1,000 nodes of 110 pods', command: [...BUILDS.Node, 'diff', fleet, fleet] },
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
  for (const rows of [executableRows, startUpRows, runtimeRows, bareCallsRow, grpcurlRows, growthAndIdleRows, fleetRow])
    await rows();
  await clusterRows(executable);
} finally {
  clearStage();
}
