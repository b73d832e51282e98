// The two promises: scripts keep working, and saved snapshots keep opening.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Ajv } from 'ajv';
import { describe, expect, it } from 'vitest';
import { isOutage } from '../src/store/recording.ts';
import { jsonIn, runIn } from './support/in-process.ts';
import { jsonSchema, publicInterface } from './support/interface.ts';
import { FIXTURES, jsonLines, podres } from './support/podres.ts';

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

const savedIn = (file: string) => {
  const bytes = readFileSync(`${cwd}/${file}`);
  return JSON.parse((file.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString());
};
const LATER = Date.parse('2028-01-01');
const opened = async (source: string) =>
  JSON.parse((await runIn(cwd, `snapshot - --from ${source}`, '', LATER)).stdout);
const files = readdirSync(cwd, { recursive: true, encoding: 'utf8' })
  .filter((name) => /\.json(\.gz)?$/.test(name))
  .sort();

// The files at the top were saved by df0fc0b.
it.each(files)('opens the version-1 snapshot %s whole', async (file) => {
  expect(await opened(file)).toMatchObject(savedIn(file));
});

it.each(['df0fc0b', '76006bf', '0f0093a'])(
  'opens the directory of nodes of %s, with the node that failed',
  async (release) => {
    expect(await opened(`${release}/nodes`)).toMatchObject({
      items: files.filter((name) => name.startsWith(`${release}/nodes/`)).map(savedIn),
      failures: savedIn(`${release}/nodes/.failures`),
    });
  },
);

// df0fc0b could not record.
it.each(files.filter((name) => name.includes('/record/') && !isOutage(name)))(
  'opens a recording at the time of %s',
  async (entry) => {
    expect(await opened(`${dirname(entry)}@${basename(entry)}`)).toMatchObject(savedIn(entry));
  },
);

it('replays what 0f0093a recorded', async () => {
  const { stdout } = await runIn(cwd, 'watch --from 0f0093a/record --ignore unhealthy-devices -o jsonl');
  expect(jsonLines(stdout).map(({ code }) => code)).toEqual([
    'pod-added',
    'allocation-gained',
    'kubelet-down',
    'kubelet-up',
  ]);
});

describe('what 76006bf saved', () => {
  const entries = files.filter((name) => name.startsWith('76006bf/record/'));

  it.each(['76006bf/all-evidence.json', '76006bf/nodes/gpu-1.json', entries[0]])(
    'has every kind of evidence in %s',
    async (file) => {
      const kinds = ['runtime', 'hardware', 'config', 'node', 'slices', 'claims', 'log'];
      expect(Object.keys((await opened(file)).evidence)).toEqual(expect.arrayContaining(kinds));
    },
  );

  it('gives the devices of a DRA driver the names that a later release reads from the same slices', async () => {
    const namesIn = async (file: string) =>
      (await opened(file)).evidence.slices.flatMap(({ devices }) =>
        devices.map(({ uuid, parentUuid, pciAddress }) => [uuid, parentUuid, pciAddress]),
      );
    expect(await namesIn('76006bf/mig.json.gz')).toEqual(await namesIn('0f0093a/mig.json.gz'));
    expect((await jsonIn(cwd, 'check 76006bf/mig.json.gz')).findings).toEqual([]);
  });

  it('opens as a recording while the kubelet was down, and gives the findings that the watch gave', async () => {
    const { pods, caveats } = await opened(`76006bf/record@${basename(entries[2])}`);
    expect({ pods, caveats }).toMatchObject({
      pods: savedIn(entries[1]).pods,
      caveats: [expect.stringContaining('was down')],
    });
    const { stdout, stderr } = await runIn(cwd, 'watch --from 76006bf/record -o jsonl');
    expect(
      jsonLines(stdout)
        .map(({ code }) => code)
        .filter((code) => code !== 'resolved'),
    ).toEqual([
      'device-gone',
      'pod-added',
      'allocation-gained',
      'kubelet-down',
      'kubelet-up',
      // The record's made-up machine has one of the two GPUs that are offered.
      'device-gone',
    ]);
    expect(stderr).not.toContain('left out');
  });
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
