// Imports flow one way, as docs/architecture.md says.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT } from './support/podres.ts';

const MAY_IMPORT = {
  model: ['fastest-levenshtein'],
  analysis: ['model'],
  formats: ['js-yaml', 'jsonc-parser', 'model', 'node:fs', 'node:zlib', 'valibot'],
  evidence: ['formats', 'model', 'valibot'],
  node: ['@grpc/grpc-js', 'evidence', 'formats', 'model', 'node:fs', 'node:net', 'node:os', 'node:path', 'sources'],
  cluster: ['evidence', 'formats', 'model', 'node:child_process', 'node:path', 'store', 'valibot'],
  store: ['formats', 'model', 'node:fs', 'node:path', 'sources', 'valibot'],
  sources: [
    'analysis',
    'cli',
    'cluster',
    'evidence',
    'formats',
    'model',
    'node',
    'node:child_process',
    'node:fs',
    'node:os',
    'node:path',
    'render',
    'store',
  ],
  replay: ['@grpc/grpc-js', '@grpc/proto-loader', 'formats', 'model'],
  render: ['chalk', 'cli-table3', 'commander', 'js-yaml', 'model'],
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
  const users = sources(layer).filter(
    ({ path, text }) => /\bprocess\.\w/.test(text) && !/manifest|around-command/.test(path),
  );
  expect(users.map(({ path }) => path)).toEqual([]);
});
