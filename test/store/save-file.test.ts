import { readdirSync, readFileSync, watch } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { saveFile } from '../../src/store/save-file.ts';
import { node, pod } from '../support/nodes.ts';
import { scratch, startPodres } from '../support/podres.ts';

it('saves bytes as they are, and replaces them only when told to', () => {
  const cwd = scratch();
  const bytes = Buffer.from([0x1f, 0x8b, 0xff, 0]);
  saveFile(`${cwd}/a`, bytes, false);
  expect(() => saveFile(`${cwd}/a`, 'other', false)).toThrow('already exists');
  expect([readFileSync(`${cwd}/a`), readdirSync(cwd)]).toEqual([bytes, ['a']]);
  saveFile(`${cwd}/a`, 'other', true);
  expect(readFileSync(`${cwd}/a`, 'utf8')).toBe('other');
});

it.each(['SIGINT', 'SIGTERM'] as const)('ends at %s, and leaves no draft', async (signal) => {
  const files = Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`n${index}.json`, node([pod('a')])]));
  const cwd = scratch();
  const run = startPodres(['snapshot', cwd, '--from', scratch(files)]);
  // The first change is the first draft.
  const watcher = watch(cwd).once('change', () => run.child.kill(signal));
  onTestFinished(() => watcher.close());
  await run.done;
  expect([run.child.signalCode, readdirSync(cwd).filter((name) => name.endsWith('.tmp'))]).toEqual([signal, []]);
});
