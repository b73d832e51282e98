// The errors that podres expects, and its exit statuses.

import { getSystemErrorMap } from 'node:util';

/** A failure that the user can act on: its cause, and the next step. */
export class Trouble extends Error {
  constructor(
    message: string,
    readonly advice: string | null = null,
  ) {
    super(message);
  }
}

/** The user has asked to stop, so no further node is tried. */
export class Interrupted extends Trouble {}

export function errorCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === 'string' ? code : undefined;
}

export function causeOf(error: unknown): string {
  const [name, text] = getSystemErrorMap().get((error as { errno?: number } | null)?.errno ?? 0) ?? [];
  // zlib has numbers of its own in `errno`.
  if (text !== undefined && name === errorCode(error)) return text;
  return error instanceof Error ? error.message : String(error);
}

export function inOneLine({ message, advice }: Trouble): string {
  return advice ? `${message}. ${advice.replaceAll(/\s*\n\s*/g, ' ')}` : message;
}

export const FINE = 0;
export const FINDINGS = 1;
export const TROUBLE = 2;
export type ExitStatus = typeof FINE | typeof FINDINGS | typeof TROUBLE;
