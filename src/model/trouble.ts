/** A failure that the user can act on: its cause, and the next step. */
export class Trouble extends Error {
  constructor(
    message: string,
    readonly advice: string | null = null,
  ) {
    super(message);
  }
}

/** Trouble that a restarting kubelet would explain, so that waiting may cure it. */
export class Outage extends Trouble {}

/** The user has asked to stop, so no further node is tried. */
export class Interrupted extends Trouble {}

export function errorCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === 'string' ? code : undefined;
}

const SYSTEM_ERRORS: Record<string, string> = {
  EACCES: 'permission denied',
  EPERM: 'permission denied',
  ENOENT: 'no such file or directory',
  ENOTDIR: 'a part of the path is not a directory',
  EISDIR: 'it is a directory',
  ENOSPC: 'no space left on the device',
  EROFS: 'the file system is read-only',
  ELOOP: 'too many symbolic links',
  ENAMETOOLONG: 'the name is too long',
};

export function causeOf(error: unknown): string {
  return SYSTEM_ERRORS[errorCode(error) ?? ''] ?? (error instanceof Error ? error.message : String(error));
}

/** For places that have one line only. */
export function inOneLine({ message, advice }: Trouble): string {
  return advice ? `${message}. ${advice.replaceAll(/\s*\n\s*/g, ' ')}` : message;
}
