// What the user asked to have read, as the command line is turned into it.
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
  /** False where `waitMs` is the default. */
  isWaitGiven?: boolean;
  /** The files of `--with`. */
  evidenceFiles: string[];
  readsRuntime: boolean;
  /** Null for this machine, or for all that a file has. */
  nodes: NodeChoice | null;
  /** The API server alone is to be read. */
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

/** All that reading may use of the process. */
export interface Environment {
  stdin(): AsyncIterable<Buffer>;
  env: Record<string, string | undefined>;
  clock: Clock;
  /** From the first call on, Ctrl-C, SIGTERM and SIGHUP fire this signal instead of ending the process. */
  interruption(): AbortSignal;
  /** The source of the running bundle. */
  ownSource(): string;
  /** One sentence for the user, beside the output. */
  tell(message: string): void;
  /** Null when it is over. */
  showProgress(progress: Progress | null): void;
}

/** One command's reading: what was asked, what the command needs for it, and where it runs. */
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

/** The command's needs, as the flags change them. */
export function needsOf({ request, needs }: ReadOptions): Needs {
  const fromHost = needs.fromHost.filter((name) => request.readsRuntime || name !== 'runtime');
  return { ...needs, api: request.api ?? needs.api, fromHost };
}

export function usesKubectl({ nodes, context, kubeconfig }: Request): boolean {
  return (nodes ?? context ?? kubeconfig) !== null;
}
