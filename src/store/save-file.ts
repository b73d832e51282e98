import {
  closeSync,
  constants,
  copyFileSync,
  fsyncSync,
  linkSync,
  lstatSync,
  openSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { causeOf, errorCode, Trouble } from '../model/trouble.ts';

export function alreadyExists(path: string): Trouble {
  return new Trouble(
    `${path} already exists`,
    'An earlier snapshot cannot be taken again. Choose another name, or add --force to replace it.',
  );
}

/** Also true for a link that leads nowhere. */
export function isTaken(path: string): boolean {
  try {
    return Boolean(lstatSync(path));
  } catch {
    return false;
  }
}

function writeDurably(path: string, text: string): void {
  const descriptor = openSync(path, 'wx');
  try {
    writeFileSync(descriptor, text);
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Unlike a rename, a link fails if the name is taken. Some file systems have no links. */
function publishNew(draft: string, path: string): void {
  try {
    linkSync(draft, path);
  } catch (error) {
    if (errorCode(error) === 'EEXIST') throw error;
    copyFileSync(draft, path, constants.COPYFILE_EXCL);
  }
}

/** The file appears whole or not at all, and survives the reboot that may come next. */
export function saveFile(path: string, text: string, replace: boolean): void {
  const draft = join(dirname(path), `.podres-${Math.random().toString(36).slice(2)}.tmp`);
  try {
    writeDurably(draft, text);
    if (replace) renameSync(draft, path);
    else publishNew(draft, path);
  } catch (error) {
    if (errorCode(error) === 'EEXIST') throw alreadyExists(path);
    throw new Trouble(`cannot write ${path}: ${causeOf(error)}`, 'Choose another place, or - for standard output.');
  } finally {
    if (isTaken(draft)) rmSync(draft);
  }
}
