// Imports flow one way, as docs/architecture.md says.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT } from './support/podres.ts';

const MAY_IMPORT = {
  model: [],
  analysis: ['model'],
  formats: ['model', 'node:fs', 'node:path', 'node:zlib', 'valibot', 'js-yaml', 'jsonc-parser'],
  kubelet: ['model', 'formats', 'node:fs', 'node:path', 'node:os', 'node:net', '@grpc/grpc-js'],
  cluster: ['model', 'formats', 'node:fs', 'node:path', 'node:child_process', 'valibot'],
  replay: ['model', 'formats', '@grpc/grpc-js', '@grpc/proto-loader'],
  render: ['model', 'chalk', 'cli-table3', 'js-yaml'],
};

const SRC = join(ROOT, 'src');
const sources = (layer: string) =>
  readdirSync(join(SRC, layer), { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.ts') && !file.includes('generated'))
    .map((file) => ({ path: join(SRC, layer, file), text: readFileSync(join(SRC, layer, file), 'utf8') }));

it('has no layer without a rule', () => {
  expect(readdirSync(SRC).sort()).toEqual([...Object.keys(MAY_IMPORT), 'cli'].sort());
});

it.each(Object.entries(MAY_IMPORT))('%s imports only what it may, and leaves the process to cli', (layer, allowed) => {
  const imported = sources(layer).flatMap(({ path, text }) =>
    [...text.matchAll(/(?:\} from |^import .* from |import\()'([^']+)'/gm)].map(([, name]) =>
      name.startsWith('.') ? relative(SRC, join(dirname(path), name)).split('/')[0] : name,
    ),
  );
  expect([...new Set(imported)].sort()).toEqual([layer, ...allowed].sort());
  // The manifest's one mention is the agent's own script.
  const users = sources(layer).filter(({ path, text }) => /\bprocess\.\w/.test(text) && !path.endsWith('manifest.ts'));
  expect(users.map(({ path }) => path)).toEqual([]);
});
