// Runs the real Kubernetes programs, each with its own log.
import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { basename } from 'node:path';
import { STATE_DIR, VERSION } from './settings.ts';

export function startProgram(name: string, args: string[]): ChildProcess {
  const environment = name === 'etcd' ? 'etcd' : `k8s-${VERSION}`;
  const log = openSync(logOf(name), 'a');
  const child = spawn(`/lab/env/${environment}/bin/${name}`, args, { stdio: ['ignore', log, log] });
  closeSync(log);
  return child;
}

export function logOf(name: string): string {
  return `${STATE_DIR}/logs/${name}.log`;
}

export function isRunning(child: ChildProcess): boolean {
  return child.exitCode === null && child.signalCode === null;
}

/** Keeps a wait for a program that has crashed from running into its timeout. */
export function assertRunning(child: ChildProcess): void {
  if (isRunning(child)) return;
  const name = basename(child.spawnfile);
  throw new Error(`${name} exited with ${child.exitCode ?? child.signalCode}: see ${name}.log`);
}
