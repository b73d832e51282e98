import { fstatSync, writeSync } from 'node:fs';
import { errorCode } from '../model/trouble.ts';
import type { Stream } from './context.ts';

const DESCRIPTORS = { stdout: 1, stderr: 2 };

/** Setting up Node's own stream takes a tenth of a short run, so pipes and files are written directly. */
export function processStream(name: keyof typeof DESCRIPTORS, onError: (error: unknown) => void): Stream {
  const descriptor = DESCRIPTORS[name];
  let stream: NodeJS.WriteStream | undefined;
  const nodeStream = (): NodeJS.WriteStream => {
    stream ??= process[name].on('error', onError);
    return stream;
  };
  const mayBeTerminal = fstatSync(descriptor).isCharacterDevice();

  function writeDirectly(text: string): void {
    let written = 0;
    try {
      // Nearly always one call takes it all, and a large text need not be copied.
      written = writeSync(descriptor, text);
      if (written === Buffer.byteLength(text)) return;
      const bytes = Buffer.from(text);
      while (written < bytes.length) written += writeSync(descriptor, bytes, written);
    } catch (error) {
      // A full pipe that another program has made non-blocking. Node's stream knows how to wait for it.
      if (errorCode(error) === 'EAGAIN') nodeStream().write(Buffer.from(text).subarray(written));
      else onError(error);
    }
  }

  return {
    write: (text: string) => (mayBeTerminal || stream ? void nodeStream().write(text) : writeDirectly(text)),
    columns: () => (mayBeTerminal && nodeStream().isTTY ? nodeStream().columns || 80 : null),
  };
}
