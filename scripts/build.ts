// Builds dist/: the bundle, its launcher and code cache, the JSON Schemas and the licences of what is bundled.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { toJsonSchema } from '@valibot/to-json-schema';
import { build } from 'esbuild';
import { deviceListSchema } from '../src/model/schema/device-list.ts';
import { reportSchema } from '../src/model/schema/report.ts';
import { snapshotListSchema, snapshotSchema } from '../src/model/schema/snapshot.ts';
import { waitSchema } from '../src/model/schema/wait.ts';
import { SAMPLE_CONTAINERS, SAMPLE_NODE } from '../src/replay/sample-node.ts';
import { answersOf, runtimeAnswers, type StandIn, serveKubelet, serveRuntime } from '../src/replay/stand-ins.ts';
import { FOR_NODE, writeBundle } from './bundle.ts';

function noticeOf(directory: string): string {
  const read = (file: string): string => readFileSync(join(directory, file), 'utf8');
  const { name, version, license } = JSON.parse(read('package.json')) as Record<string, string>;
  const files = readdirSync(directory).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`${name} ${version} (${license})`, ...files.map(read)].join('\n\n');
}

/** The bundle is a copy of these packages, so their licences go with it. */
function writeLicences(bundledFiles: string[], path: string): void {
  const directories = bundledFiles.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []);
  const notices = [...new Set(directories)].sort().map(noticeOf);
  writeFileSync(path, notices.join(`\n${'-'.repeat(80)}\n`));
}

const SCHEMAS = {
  Snapshot: snapshotSchema,
  SnapshotList: snapshotListSchema,
  Report: reportSchema,
  DeviceList: deviceListSchema,
  Wait: waitSchema,
};

function writeSchemas(directory: string): void {
  mkdirSync(directory, { recursive: true });
  for (const [title, schema] of Object.entries(SCHEMAS)) {
    writeFileSync(`${directory}/${title}.json`, `${JSON.stringify({ title, ...toJsonSchema(schema) }, null, 2)}\n`);
  }
}

/** Each run adds the functions that it used to the launcher's cache. */
async function runAll(runs: string[][]): Promise<void> {
  const env = { ...process.env, PODRES_WRITE_CODE_CACHE: '1', CONTAINER_RUNTIME_ENDPOINT: undefined };
  for (const args of runs) await promisify(execFile)(process.execPath, ['bin/podres.cjs', ...args], { env });
}

async function writeCodeCache(): Promise<void> {
  const directory = mkdtempSync(join(tmpdir(), 'podres-build-'));
  const sample = join(directory, 'sample.json');
  const kubelet = join(directory, 'kubelet.sock');
  const runtime = join(directory, 'runtime.sock');
  const standIns: StandIn[] = [];
  try {
    writeFileSync(sample, JSON.stringify(SAMPLE_NODE.healthy));
    await runAll([['--help'], ['diff', sample, sample]]);
    standIns.push(await serveKubelet(kubelet, answersOf(SAMPLE_NODE.healthy)));
    standIns.push(await serveRuntime(runtime, runtimeAnswers(SAMPLE_CONTAINERS.healthy)));
    // An old socket, or podres would wait for the kubelet to hold still.
    utimesSync(kubelet, 0, 0);
    await runAll([
      ['list', '--socket', kubelet],
      ['check', '--socket', kubelet, '--runtime-endpoint', runtime],
    ]);
  } catch (error) {
    console.warn(`podres will start a little more slowly. ${(error as Error).message}`);
  } finally {
    for (const { stop } of standIns) stop();
    rmSync(directory, { recursive: true });
  }
}

const BUNDLE = 'dist/podres.cjs';

rmSync('dist', { recursive: true, force: true });

const metafile = await writeBundle('src/cli/main.ts', BUNDLE);

const bundle = readFileSync(BUNDLE);
await build({
  ...FOR_NODE,
  entryPoints: ['src/cli/launcher.ts'],
  outfile: 'dist/launcher.cjs',
  define: { BUNDLE_HASH: JSON.stringify(createHash('sha256').update(bundle).digest('hex').slice(0, 16)) },
});
writeLicences(Object.keys(metafile.inputs), 'dist/THIRD-PARTY-LICENSES.txt');
writeSchemas('dist/schemas');

await writeCodeCache();
