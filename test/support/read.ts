import type { DumpChoice } from '../../src/collect/file/dump.ts';
import { dumpsOfBytes } from '../../src/collect/file/read.ts';
import { snapshotIn } from '../../src/collect/file/to-snapshot.ts';
import { Trouble } from '../../src/model/trouble.ts';

type Content = string | Buffer | object;

/** A file's content as a SOURCE, without a process: for tests that read thousands. */
export async function read(content: Content, pick: DumpChoice | null = null) {
  const bytes = Buffer.isBuffer(content)
    ? content
    : Buffer.from(typeof content === 'string' ? content : JSON.stringify(content));
  return snapshotIn(await dumpsOfBytes(bytes), { path: 'file', pick }, { request: {}, environment: { notify() {} } });
}

/** Null for a clear error. Anything else that is thrown fails the test. */
export function readOrRefuse(content: Content) {
  return read(content).catch((error) => {
    if (error instanceof Trouble) return null;
    throw error;
  });
}

/** The message and the advice with which the content is refused. */
export function refusalOf(content: Content) {
  return read(content).then(
    () => 'it was read',
    (error) => (error instanceof Trouble ? `${error.message}\n${error.advice ?? ''}` : Promise.reject(error)),
  );
}
