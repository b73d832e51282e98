// Runs the built binary, or the executable that PODRES_EXECUTABLE names.
// It never sees the machine's kubelet, container runtime or kubeconfig.
import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import type { Finding } from '../../src/model/schema/report.ts';

export const ROOT = resolve(import.meta.dirname, '../..');
export const FIXTURES = join(ROOT, 'test/fixtures');

const EXECUTABLE = process.env.PODRES_EXECUTABLE && resolve(process.env.PODRES_EXECUTABLE);
const PODRES = EXECUTABLE ? [EXECUTABLE] : [process.execPath, join(ROOT, 'bin/podres.cjs')];

/** For tests of the executable itself: the one under test, or else a new one. */
export function executable(): string {
  if (EXECUTABLE) return EXECUTABLE;
  const out = join(ROOT, 'build/test/podres');
  execFileSync(join(ROOT, 'node_modules/.bin/tsx'), ['scripts/executable.ts', '--out', out], { cwd: ROOT });
  return out;
}

export interface RunOptions {
  input?: string | Buffer;
  cwd?: string;
  env?: Record<string, string | undefined>;
}

/** A directory for this test alone, with these files in it. */
export function scratch(files: Record<string, string | Buffer | object> = {}): string {
  const directory = mkdtempSync(join(tmpdir(), 'podres-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    const isRaw = typeof content === 'string' || Buffer.isBuffer(content);
    writeFileSync(join(directory, name), isRaw ? content : JSON.stringify(content));
  }
  return directory;
}

export function start(program: string, args: string[], { input = '', cwd = FIXTURES, env }: RunOptions = {}) {
  const guards = {
    PODRES_SOCKET: args.includes('--host-root') ? undefined : '/nonexistent/podres-test.sock',
    KUBECONFIG: '/nonexistent/podres-test-kubeconfig',
    CONTAINER_RUNTIME_ENDPOINT: undefined,
    NO_COLOR: undefined,
    NODE_EXTRA_CA_CERTS: undefined,
  };
  const child = spawn(program, args, { cwd, env: { ...process.env, ...guards, ...env } });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  child.stdin.on('error', () => {}).end(input);
  const done = new Promise<{ status: number | null; stdout: string; stderr: string }>((finish, fail) => {
    child.on('error', fail).on('close', (status) => finish({ status, ...output }));
  });
  return {
    child,
    output,
    done,
    /** Resolves once stdout or stderr has this text. */
    saw: (text: string) =>
      expect.poll(() => output.stdout + output.stderr, { timeout: 50_000, interval: 25 }).toContain(text),
  };
}

export function startPodres(args: string[], options?: RunOptions) {
  const [program, ...script] = PODRES;
  return start(program, [...script, ...args], options);
}

export function podres(args: string[], options?: RunOptions) {
  return startPodres(args, options).done;
}

/** Runs with `-o json`, and gives the document with the exit status beside its keys. */
export async function podresJson(args: string[], options?: RunOptions) {
  const { status, stdout, stderr } = await podres([...args, '-o', 'json'], options);
  expect(stdout, stderr).not.toBe('');
  return { ...JSON.parse(stdout), status, stderr };
}

/** A bash script in which `podres` is the built binary. */
export function shell(script: string, options: RunOptions = {}) {
  const bin = scratch();
  writeFileSync(join(bin, 'podres'), `#!/bin/sh\nexec "${PODRES.join('" "')}" "$@"\n`, { mode: 0o755 });
  const PATH = `${bin}:${options.env?.PATH ?? process.env.PATH}`;
  return start('bash', ['-c', script], { ...options, env: { ...options.env, PATH } }).done;
}

/** `fault allocation-lost train-0 GPU-0,GPU-1`, for expectations that can be read. */
export function brief(findings: Finding[]): string[] {
  return findings.map(({ severity, code, pod, uid, ids }) =>
    [severity, code, pod ?? uid, ids.join()].filter(Boolean).join(' '),
  );
}

export function alarms(findings: Finding[]): string[] {
  return brief(findings.filter(({ severity }) => severity !== 'note'));
}

export function jsonLines(text: string) {
  return text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}
