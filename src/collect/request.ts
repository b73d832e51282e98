// What the user asked podres to read, and what reading needs from the process.
import type { Clock } from '../model/clock.ts';
import { EVIDENCE_NAMES } from '../model/enums.ts';
import type { CallOptions } from './node/host.ts';
import type { ApiChoice } from './node/listing.ts';
import type { Target } from './node/locate.ts';
import type { Needs } from './source.ts';

/** Which nodes: those named, those with some labels, or all. */
export type NodeChoice = { names: string[] } | { selector: string | null };

export interface Request {
  target: Target;
  /** Null unless it was given. */
  api: ApiChoice | null;
  timeoutMs: number;
  waitMs: number;
  isWaitGiven?: boolean;
  /** The files of `--with`. */
  evidenceFiles: string[];
  readsRuntime: boolean;
  /** Null for this machine, or for all that a file has. */
  nodes: NodeChoice | null;
  /** Read only the API server. */
  noAgent: boolean;
  context: string | null;
  kubeconfig: string | null;
  agentNamespace: string;
  concurrency: number;
}

export interface Progress {
  done: number;
  failed: number;
  total: number;
  /** What is counted, if not nodes. */
  unit?: string;
}

/** The parts of the process that reading may use. */
export interface Environment {
  stdin(): AsyncIterable<Buffer>;
  env: Record<string, string | undefined>;
  clock: Clock;
  /** From the first call on, Ctrl-C, SIGTERM and SIGHUP fire this signal instead of ending the process. */
  interruption(): AbortSignal;
  /** The source of the running bundle. */
  ownSource(): string;
  /** Prints a sentence to stderr. */
  notify(message: string): void;
  /** Null removes the progress bar. */
  showProgress(progress: Progress | null): void;
}

export interface ReadOptions {
  request: Request;
  needs: Needs;
  environment: Environment;
  /** Ends waits and calls, in a command that catches Ctrl-C. */
  signal?: AbortSignal | undefined;
}

export const EVERYTHING: Needs = { api: 'both', fromHost: EVIDENCE_NAMES, fromApiServer: EVIDENCE_NAMES };

export function callOptionsOf({ request, environment, signal }: ReadOptions): CallOptions {
  return { timeoutMs: request.timeoutMs, clock: environment.clock, signal };
}

/** The command's needs, after --api and --runtime-endpoint. */
export function needsOf({ request, needs }: ReadOptions): Needs {
  const fromHost = needs.fromHost.filter((name) => request.readsRuntime || name !== 'runtime');
  return { ...needs, api: request.api ?? needs.api, fromHost };
}

export function usesKubectl({ nodes, context, kubeconfig }: Request): boolean {
  return (nodes ?? context ?? kubeconfig) !== null;
}
