// Builds build/podres, a Node single executable application: a copy of a Node binary with the bundle inside.
// Usage: npm run executable [-- --node PATH] [--out PATH]
import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { parseArgs } from 'node:util';

const FUSE = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';

const { values } = parseArgs({ options: { node: { type: 'string' }, out: { type: 'string' } } });
const { node = process.execPath, out = 'build/podres' } = values;

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}

const binary = readFileSync(node);
if (binary.toString('latin1', 1, 4) !== 'ELF') fail(`${node} is not a Linux program. Give a Linux node with --node.`);
if (!binary.includes(FUSE)) fail(`${node} is a stub over a shared library. Give an official build with --node.`);
if (!binary.includes(process.version)) fail(`${node} must be the same version as this Node, ${process.version}.`);

const scratch = mkdtempSync(join(tmpdir(), 'podres-executable-'));
const [config, blob] = [join(scratch, 'config.json'), join(scratch, 'podres.blob')];
// A code cache fits only the kind of processor that made it.
const useCodeCache = node === process.execPath;
writeFileSync(
  config,
  JSON.stringify({ main: 'dist/podres.cjs', output: blob, disableExperimentalSEAWarning: true, useCodeCache }),
);
execFileSync(process.execPath, ['--experimental-sea-config', config], { stdio: 'pipe' });

mkdirSync(dirname(out), { recursive: true });
copyFileSync(node, out);
chmodSync(out, 0o755);
execFileSync('node_modules/.bin/postject', [out, 'NODE_SEA_BLOB', blob, '--sentinel-fuse', FUSE], { stdio: 'pipe' });
rmSync(scratch, { recursive: true });
console.log(`Built ${out}`);
