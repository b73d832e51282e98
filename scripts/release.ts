// Writes build/release/: a tar for each architecture, the npm package and SHA256SUMS. It uploads nothing.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { createWriteStream, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { pack } from 'tar-stream';
import { version } from '../package.json';
import { BUN_NOTICE, compile } from './bun.ts';

const OUT = 'build/release';

/** Each has the name under which its shell looks for it. */
const COMPLETIONS = { bash: 'podres.bash', zsh: '_podres', fish: 'podres.fish' };

/** All that a tar has besides the executable, by its path there. */
function sharedFiles(): [path: string, content: Buffer][] {
  const completions = Object.entries(COMPLETIONS).map(([shell, name]): [string, Buffer] => [
    `completions/${name}`,
    execFileSync(process.execPath, ['bin/podres.cjs', 'completion', shell]),
  ]);
  const units = readdirSync('docs')
    .filter((name) => /\.(service|timer)$/.test(name))
    .map((name): [string, Buffer] => [`systemd/${name}`, readFileSync(join('docs', name))]);
  return [
    ...completions,
    ...units,
    ['CHANGELOG.md', readFileSync('CHANGELOG.md')],
    ['LICENSE', readFileSync('LICENSE')],
    [
      'THIRD-PARTY-LICENSES.txt',
      Buffer.concat([Buffer.from(BUN_NOTICE), readFileSync('dist/THIRD-PARTY-LICENSES.txt')]),
    ],
  ];
}

/** Every file belongs to root, whoever built it: tar keeps the owner when root unpacks it. */
async function writeTar(arch: string): Promise<void> {
  const folder = `podres-${version}-linux-${arch}`;
  const executable = join(OUT, folder);
  compile('dist/podres.cjs', arch, executable);
  const tar = pack();
  tar.entry({ name: folder, type: 'directory', mode: 0o755 });
  tar.entry({ name: `${folder}/podres`, mode: 0o755 }, readFileSync(executable));
  for (const [path, content] of sharedFiles()) tar.entry({ name: `${folder}/${path}`, mode: 0o644 }, content);
  tar.finalize();
  rmSync(executable);
  await pipeline(tar, createGzip(), createWriteStream(join(OUT, `${folder}.tar.gz`)));
}

function checksumLine(name: string): string {
  const content = readFileSync(join(OUT, name));
  return `${createHash('sha256').update(content).digest('hex')}  ${name}\n`;
}

rmSync(OUT, { recursive: true, force: true });
mkdirSync(OUT, { recursive: true });
execFileSync('npm', ['pack', '--ignore-scripts', '--loglevel=error', '--pack-destination', OUT]);
await Promise.all(['x64', 'arm64'].map(writeTar));
const names = readdirSync(OUT).sort();
writeFileSync(join(OUT, 'SHA256SUMS'), names.map(checksumLine).join(''));
for (const name of [...names, 'SHA256SUMS']) console.log(join(OUT, name));
