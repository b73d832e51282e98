// Kubelet logs, in the kubelet's own words.
import { readLog } from '../../src/evidence/log/log.ts';

export const MISSING =
  '"Failed to read data from checkpoint" err="checkpoint is not found" checkpoint="kubelet_internal_checkpoint"';
export const CORRUPT =
  '"Continue after failing to read checkpoint file. Device allocation info may NOT be up-to-date" err="checkpoint is corrupted"';

export function gaveUp(error: string): string {
  return `"Failed to start ContainerManager" err=${JSON.stringify(error)}`;
}

export function denied(name: string, uid: string, message: string, reason = 'UnexpectedAdmissionError'): string {
  return `"Pod admission denied" podUID="${uid}" pod="ns/${name}" reason="${reason}" message=${JSON.stringify(message)}`;
}

/** The lines of one start, at a time such as `0301 10:00:00`. */
export function startAt(time: string, ...messages: string[]): string[] {
  return ['"Kubelet version" kubeletVersion="v1.34.3"', '"Started kubelet"', ...messages].map(
    (message) => `I${time}.000000       1 kubelet.go:1] ${message}`,
  );
}

export function logOf(...lines: Iterable<string>[]) {
  return readLog(
    (async function* () {
      for (const each of lines) yield* each;
    })(),
  );
}
