// Imports flow one way, as docs/contributing/architecture.md says.

import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import ts from 'typescript';
import { expect, it } from 'vitest';
import { page } from './support/docs.ts';
import { ROOT, scratch } from './support/podres.ts';

const MAY_IMPORT = {
  model: [],
  formats: ['model'],
  evidence: ['model', 'formats'],
  view: ['model', 'evidence'],
  analysis: ['model', 'view'],
  render: ['model'],
  store: ['model', 'formats', 'evidence'],
  collect: ['model', 'formats', 'evidence', 'store'],
  workflows: ['model', 'formats', 'evidence', 'view', 'analysis', 'render', 'store', 'collect'],
  replay: ['model', 'formats', 'evidence', 'render'],
  cli: ['model', 'formats', 'evidence', 'view', 'analysis', 'render', 'store', 'collect', 'workflows', 'replay'],
};

const SRC = join(ROOT, 'src');
const files = readdirSync(SRC, { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.ts') && !path.includes('wire/generated'))
  .map((path) => {
    const text = readFileSync(join(SRC, path), 'utf8');
    const imports = [...text.matchAll(/(?:^(?:import|export) (type )?[^;]*? from |\bimport\()'([^']+)'/gm)].map(
      ([, isType, name]) => ({
        isType,
        name: name.startsWith('.') ? relative(SRC, join(SRC, dirname(path), name)) : name,
        isOwn: name.startsWith('.'),
      }),
    );
    return { path, layer: path.split('/')[0], text, imports };
  });
const pathsWith = (pattern: RegExp) => files.filter(({ text }) => pattern.test(text)).map(({ path }) => path);

it('has no layer without a rule, and the manual has the same rules', () => {
  expect(readdirSync(SRC).sort()).toEqual(Object.keys(MAY_IMPORT).sort());
  const rows = [...page('docs/contributing/architecture.md').matchAll(/^\| `(\w+)\/` \|.*\| (.*) \|$/gm)];
  const documented = rows.map(([, layer, allowed]) => [layer, allowed.match(/(?<=`)\w+(?=`)/g) ?? []]);
  expect(Object.fromEntries(documented)).toEqual({ ...MAY_IMPORT, cli: [] });
});

it.each(Object.entries(MAY_IMPORT))('%s imports only the layers that it may', (layer, allowed) => {
  const strays = files
    .filter((file) => file.layer === layer)
    .flatMap(({ path, imports }) =>
      imports
        .filter(({ name, isOwn }) => isOwn && ![layer, '..', ...allowed].includes(name.split('/')[0]))
        .map(({ name }) => `${path} imports ${name}`),
    );
  expect(strays).toEqual([]);
});

it.each(['model', 'evidence', 'view', 'analysis', 'render'])('%s reaches no file, socket or process', (layer) => {
  const reached = new Set(files.filter((file) => file.layer === layer).map(({ path }) => path));
  for (const name of reached) {
    const imports = files.find(({ path }) => path === name)?.imports ?? [];
    for (const each of imports) if (!each.isType) reached.add(each.name);
  }
  expect([...reached].filter((name) => /^(node:(?!util)|@grpc)/.test(name))).toEqual([]);
});

it('gives the analysis no snapshot', () => {
  expect(pathsWith(/\bSnapshot\b/).filter((path) => path.startsWith('analysis/'))).toEqual([]);
  const source = (cell: string) => `import type { Check } from '${SRC}/analysis/checks/check.ts';
    export const check: Check = { run: (view) => (view.${cell} ? [] : []) };`;
  const folder = scratch(
    Object.fromEntries(['pods', 'snapshot', 'evidence'].map((cell) => [`${cell}.ts`, source(cell)])),
  );
  const program = ts.createProgram(
    readdirSync(folder).map((name) => join(folder, name)),
    {
      noEmit: true,
      allowImportingTsExtensions: true,
      strict: true,
      target: ts.ScriptTarget.ES2023,
      module: ts.ModuleKind.Preserve,
      types: [],
    },
  );
  const errorsIn = (cell: string) =>
    program.getSemanticDiagnostics(program.getSourceFile(join(folder, `${cell}.ts`))).map(({ code }) => code);
  // 2339: the property does not exist.
  expect(['pods', 'snapshot', 'evidence'].map(errorsIn)).toEqual([[], [2339], [2339]]);
});

it('leaves the streams, the environment and the arguments of the process to cli', () => {
  const users = pathsWith(/\bprocess\.(std|env|argv|exitCode)/);
  expect(users.filter((path) => !path.startsWith('cli/'))).toEqual([]);
});
