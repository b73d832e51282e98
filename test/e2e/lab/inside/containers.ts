// The stand-in runtime's books. No process, cgroup or image is ever made.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

// The numbers of CRI's enums.
export const SandboxState = { ready: 0, notReady: 1 };
export const ContainerState = { created: 0, running: 1, exited: 2 };

export const KILLED = 137;
const POWER_CUT = 255;

/** Sandboxes and containers also keep every other field of their config, to hand it back to the kubelet. */
export interface Entry {
  id: string;
  state: number;
  createdAt: number;
  labels: Record<string, string>;
  sandboxId?: string;
}

export interface Sandbox extends Entry {
  logDir: string;
  network: { ip: string };
}

export interface Resources {
  cpus: string;
  mems: string;
}

export interface HostPath {
  containerPath: string;
  hostPath: string;
}

export interface Container extends Entry {
  image: { id: string };
  imageRef: string;
  command: string[];
  envs: { key: string; value: string }[];
  cdiDevices: { id: string }[];
  mounts: HostPath[];
  devices: HostPath[];
  linux: { resources: Resources; security: { privileged: boolean } | null };
  meta: { name: string; attempt: number };
  annotations: Record<string, string>;
  pid: number;
  logPath: string;
  startedAt?: number;
  finishedAt?: number;
  exitCode?: number;
  reason?: string;
}

export const sandboxes = new Map<string, Sandbox>();
export const containers = new Map<string, Container>();

export function nowInNanoseconds(): number {
  return Date.now() * 1e6;
}

/** The container runs until it is stopped, unless its command is `exit CODE AFTER_MS`. */
export function startContainer(container: Container): void {
  container.state = ContainerState.running;
  container.startedAt = nowInNanoseconds();
  mkdirSync(dirname(container.logPath), { recursive: true });
  writeFileSync(container.logPath, `${new Date().toISOString()} stdout F started\n`);

  const [program, code = 0, afterMs = 0] = container.command;
  if (program === 'exit') setTimeout(() => exitContainer(container, Number(code)), Number(afterMs));
}

export function exitContainer(container: Container, exitCode: number): void {
  if (container.state === ContainerState.exited) return;
  container.state = ContainerState.exited;
  container.finishedAt = nowInNanoseconds();
  container.exitCode = exitCode;
  container.reason = exitCode === 0 ? 'Completed' : 'Error';
}

export function stopSandbox(id: string, exitCode = KILLED): void {
  for (const container of containersIn(id)) exitContainer(container, exitCode);
  const sandbox = sandboxes.get(id);
  if (sandbox) sandbox.state = SandboxState.notReady;
}

export function removeSandbox(id: string): void {
  for (const container of containersIn(id)) containers.delete(container.id);
  sandboxes.delete(id);
}

/** What a power cut leaves: everything stopped, but still on the books. */
export function powerOff(): void {
  for (const id of sandboxes.keys()) stopSandbox(id, POWER_CUT);
}

export function forgetEverything(): void {
  sandboxes.clear();
  containers.clear();
}

function containersIn(sandboxId: string): Container[] {
  return [...containers.values()].filter((container) => container.sandboxId === sandboxId);
}
