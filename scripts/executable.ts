// Builds one Linux file that needs no Node: Bun's runtime with the bundle inside.
// Usage: npm run executable [-- --arch x64|arm64] [--node PATH] [--out PATH]
import { readFileSync, statSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { compile } from './bun.ts';

/** The e_machine field of an ELF header -> the architecture. */
const ARCHITECTURES: Record<number, string> = { 62: 'x64', 183: 'arm64' };
const E_MACHINE_OFFSET = 18;

function architectureOf(program: string): string {
  const bytes = readFileSync(program);
  const arch = bytes.toString('latin1', 1, 4) === 'ELF' && ARCHITECTURES[bytes.readUInt16LE(E_MACHINE_OFFSET)];
  if (!arch) throw new Error(`${program} is not a Linux program for x64 or arm64. Use --arch in place of --node.`);
  return arch;
}

function chooseArchitecture(flag: string | undefined, node: string | undefined): string {
  const ofNode = node === undefined ? undefined : architectureOf(node);
  const arch = flag ?? ofNode ?? process.arch;
  if (!Object.values(ARCHITECTURES).includes(arch)) throw new Error(`--arch must be x64 or arm64, not "${arch}".`);
  if (ofNode && ofNode !== arch) throw new Error(`${node} is for ${ofNode}, but --arch says ${arch}. Give only one.`);
  return arch;
}

try {
  const { values } = parseArgs({
    options: { arch: { type: 'string' }, node: { type: 'string' }, out: { type: 'string' } },
  });
  const { out = 'build/podres' } = values;
  const arch = chooseArchitecture(values.arch, values.node);
  compile('dist/podres.cjs', arch, out);
  console.log(`Built ${out} for Linux on ${arch} (${Math.round(statSync(out).size / 1e6)} MB)`);
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
