import { readFileSync } from 'node:fs';
import { buildProgram } from '../../src/cli/program.ts';
import { CODES } from '../../src/model/catalogue.ts';
import { ROOT } from './podres.ts';

const program = await buildProgram(null, { stdout: {}, stderr: {} }, {});

const SCHEMA_NAMES = ['Snapshot', 'SnapshotList', 'Report', 'DeviceList', 'Wait'];

export function jsonSchema(name: string) {
  return JSON.parse(readFileSync(`${ROOT}/dist/schemas/${name}.json`, 'utf8'));
}

/** The snapshots inside a list, and the pods inside a checkpoint, repeat keys that are listed already. */
function keysOf(schema, path: string): string[] {
  if (/^SnapshotList\.items\[\]|checkpoints\[\]\.pods\[\]/.test(path)) return [];
  if (schema.anyOf) return schema.anyOf.flatMap((each) => keysOf(each, path));
  if (schema.items) return keysOf(schema.items, `${path}[]`);
  return Object.entries(schema.properties ?? {}).flatMap(([key, inner]) => [
    `key ${path}.${key}`,
    ...keysOf(inner, `${path}.${key}`),
  ]);
}

/** What scripts can rely on, one name a line. */
export function publicInterface(): string[] {
  const commands = program.createHelp().visibleCommands(program);
  return [
    ...commands.flatMap((command) => [
      `command ${command.name()} ${command.registeredArguments.map((each) => (each.required ? '<>' : '[]')).join(' ')}`.trim(),
      ...command.options.flatMap((option) => [
        `flag ${command.name()} ${option.flags.replace(/<.*>/, '<>')}`,
        ...(option.argChoices ?? []).map((choice) => `choice ${command.name()} ${option.long} ${choice}`),
      ]),
    ]),
    ...CODES.map((code) => `code ${code}`),
    ...SCHEMA_NAMES.flatMap((name) => keysOf(jsonSchema(name), name)),
  ];
}
