// The two promises: scripts keep working, and saved snapshots keep opening.
import { readdirSync, readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { expect, it } from 'vitest';
import { jsonSchema, publicInterface } from './support/interface.ts';
import { FIXTURES, podres } from './support/podres.ts';

const cwd = `${FIXTURES}/format-1`;
const frozen = readFileSync(`${FIXTURES}/public-interface.txt`, 'utf8').trim().split('\n');
const runs = frozen.flatMap((line) => {
  const [, status, command] = /^status (\d) (.*)/.exec(line) ?? [];
  return command ? [[command, Number(status)] as const] : [];
});

it('has every command, flag, code and key of the public interface, and no other', () => {
  expect(publicInterface().sort()).toEqual(frozen.filter((line) => !line.startsWith('status ')).sort());
});

it.each(runs)('podres %s has status %d', async (command, status) => {
  expect((await podres(command.split(' '), { cwd })).status).toBe(status);
});

it.each(readdirSync(cwd))('opens the version-1 snapshot %s whole', async (file) => {
  const { stdout } = await podres(['snapshot', '-', '--from', file], { cwd });
  expect(JSON.parse(stdout)).toMatchObject(JSON.parse(readFileSync(`${cwd}/${file}`, 'utf8')));
});

/** Only to make the test stricter: the shipped schemas allow the keys that later releases add. */
function closed(schema) {
  if (typeof schema !== 'object' || schema === null) return schema;
  if (Array.isArray(schema)) return schema.map(closed);
  const entries = Object.entries(schema).map(([key, inner]) => [key, closed(inner)]);
  return { ...Object.fromEntries(entries), ...(schema.type === 'object' && { additionalProperties: false }) };
}

it.each([
  ['Snapshot', 'list claims.json'],
  ['Snapshot', 'get pinned static-policies.json'],
  ['Snapshot', 'list checkpoints-only.json'],
  ['SnapshotList', 'list nodes.json'],
  ['Report', 'diff claims.json static-policies.json'],
  ['Report', 'check nodes.json'],
  ['DeviceList', 'devices --from static-policies.json'],
  ['DeviceList', 'devices --from nodes.json'],
])('prints a valid %s for %s', async (kind, command) => {
  const output = JSON.parse((await podres([...command.split(' '), '-o', 'json'], { cwd })).stdout);
  const validate = new Ajv({ validateFormats: false }).compile(closed(jsonSchema(kind)));
  expect(validate(output), JSON.stringify(validate.errors)).toBe(true);
  expect(validate({ ...output, kind: 'Other' })).toBe(false);
});
