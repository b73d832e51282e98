import { chmodSync, readdirSync, readFileSync, statSync, watch } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { saveFile } from '../../src/store/files.ts';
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

it('ends at a signal that comes during its last write', async () => {
  const cwd = scratch();
  const source = scratch({ 'large.json': node([pod('x'.repeat(30e6))]) });
  const run = startPodres(['snapshot', `${cwd}/out`, '--from', `${source}/large.json`]);
  const watcher = watch(cwd).once('change', () => run.child.kill('SIGTERM'));
  onTestFinished(() => watcher.close());
  await run.done;
  expect([run.child.signalCode, readdirSync(cwd)]).toEqual(['SIGTERM', ['out.json']]);
});

it.each([0o600, 0o664])('keeps the mode %o of a file that it replaces', (mode) => {
  const path = `${scratch({ a: 'old' })}/a`;
  chmodSync(path, mode);
  saveFile(path, 'new', true);
  expect([statSync(path).mode & 0o777, readFileSync(path, 'utf8')]).toEqual([mode, 'new']);
});
