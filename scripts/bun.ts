// The pinned Bun, from its makers' npm packages. Each is over 100 MB, so they are fetched on first use, not by `npm ci`.
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

/** The runtime of 1.5.0 is 50 MB larger, which is more than the executable's budget allows. */
const VERSION = '1.4.5';
const CACHE = 'build/bun';

/** Bun's packages have no licence file. */
export const BUN_NOTICE = `The executable contains Bun ${VERSION} (MIT), unchanged. Bun links JavaScriptCore and other parts of WebKit (LGPL-2),
and further libraries. Their licences, and the steps to relink Bun, are at https://bun.com/docs/project/license.
podres's own part is dist/podres.cjs in its npm package, which \`bun build --compile\` joins to any build of Bun.
${'-'.repeat(80)}
`;

/** Each hash is what `npm view NAME@VERSION dist.integrity` prints. */
const PACKAGES: Record<string, { name: string; hash: string }> = {
  'linux-x64': {
    name: '@oven/bun-linux-x64',
    hash: 'sha512-IWX9BELoGHAUtMonkeSaNaZwXzRk+oDw6Mk+HBFXd3KHYIBNBsIGRupMZPcgNoDbJpLu6gAJjIoIVPZtt1aJ1g==',
  },
  'linux-arm64': {
    name: '@oven/bun-linux-aarch64',
    hash: 'sha512-4BXmsSKnjOrlGWqZV4x/oWa7AVoR+B6lCXddMzOAXBIm3t50eslg9wb66gmtW1AamEQ1l1CDvmmruysEhqOWMg==',
  },
  'darwin-x64': {
    name: '@oven/bun-darwin-x64',
    hash: 'sha512-qkLPMGHZM9NI6CeHTWwVezzmlo6cC4Ta7yUAjYIWXS366qQcOlcp75t2uZyiuVRBMPS0h9qE0tCcvCHGaFqjJg==',
  },
  'darwin-arm64': {
    name: '@oven/bun-darwin-aarch64',
    hash: 'sha512-4MIFXHmctH2EhAxLXm2/qxNtv17dFtLJylvaOCsrgq6KSqHTs6eW5YSrJjRbJxYUJaR901fsN8JfZOa+CsWpWQ==',
  },
};

function download(spec: string, hash: string, directory: string): string {
  const args = ['pack', spec, '--ignore-scripts', '--loglevel=error', '--pack-destination', directory];
  const { status, stdout } = spawnSync('npm', args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
  if (status !== 0) throw new Error(`npm could not fetch ${spec}.`);
  const tarball = join(directory, stdout.trim());
  const actual = `sha512-${createHash('sha512').update(readFileSync(tarball)).digest('base64')}`;
  if (actual !== hash) throw new Error(`${spec} does not have the hash that scripts/bun.ts records, but ${actual}.`);
  return tarball;
}

/** The path of Bun's program for a platform and architecture, as Node names them. */
export function bunFor(platform: string, arch: string): string {
  const pinned = PACKAGES[`${platform}-${arch}`];
  if (!pinned) throw new Error(`The build needs Linux or macOS on x64 or arm64, and this is ${platform} on ${arch}.`);
  const program = resolve(CACHE, `${VERSION}-${platform}-${arch}`);
  if (existsSync(program)) return program;

  const spec = `${pinned.name}@${VERSION}`;
  console.error(`Fetching ${spec}`);
  mkdirSync(CACHE, { recursive: true });
  // The program gets its name last, so that an interrupted fetch does not pass for a finished one.
  const directory = mkdtempSync(`${program}-`);
  try {
    execFileSync('tar', ['-xzf', download(spec, pinned.hash, directory), '-C', directory]);
    renameSync(join(directory, 'package/bin/bun'), program);
  } finally {
    rmSync(directory, { recursive: true });
  }
  return program;
}

/** podres runs as root, often in a directory that others can write to. Each of these files could run their code. */
const NO_AUTOLOAD = ['dotenv', 'bunfig', 'tsconfig', 'package-json'].map((file) => `--no-compile-autoload-${file}`);

/** One Linux file: Bun's runtime with the script inside. */
export function compile(script: string, arch: string, out: string): void {
  // Bun puts its output in the place of whatever is there, a directory too.
  if (statSync(out, { throwIfNoEntry: false })?.isFile() === false) throw new Error(`--out ${out} is not a file.`);
  // Without the runtime's path, Bun would download it by itself, past the registry and the recorded hash.
  const target = [`--target=bun-linux-${arch}`, `--compile-executable-path=${bunFor('linux', arch)}`];
  const args = ['build', script, '--compile', '--bytecode', '--minify', ...target, ...NO_AUTOLOAD];
  mkdirSync(dirname(out), { recursive: true });
  const { status, error } = spawnSync(bunFor(process.platform, process.arch), [...args, `--outfile=${out}`], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  if (status !== 0) throw error ?? new Error(`Bun could not build ${out}.`);
}
