// Reads the kubelet's checkpoints on this node. Its pods/ directory is never opened, because it holds secrets.

import { existsSync, readdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { readCheckpoint, readHealthCheckpoint } from '../../../evidence/checkpoints.ts';
import { parseJsonText } from '../../../formats/json.ts';
import { CHECKPOINT_PATHS } from '../../../model/checkpoint.ts';
import { msOf } from '../../../model/clock.ts';
import { CHECKPOINT_KINDS, type Checkpoint } from '../../../model/schema/checkpoint.ts';
import type { Snapshot } from '../../../model/schema/snapshot.ts';
import { causeOf } from '../../../model/trouble.ts';
import { readRegularFile } from '../../../store/files.ts';
import type { Collect, Host } from '../host.ts';

export function checkpointPaths(host: Host): { kind: Checkpoint['kind']; path: string }[] {
  const { kubeletFiles, defaultKubeletFiles } = host;
  return CHECKPOINT_KINDS.flatMap((kind) =>
    (kind === 'devices' ? [defaultKubeletFiles, kubeletFiles] : [kubeletFiles])
      .flatMap((files) => files?.locate(CHECKPOINT_PATHS[kind]) ?? [])
      .filter((path) => existsSync(path))
      .slice(0, 1)
      .map((path) => ({ kind, path })),
  );
}

function pluginsBeside(path: string, { kubeletStartedAt }: Snapshot): Checkpoint['plugins'] {
  const entries = readdirSync(dirname(path), { withFileTypes: true });
  return {
    isCurrent: statSync(path).mtimeMs >= msOf(kubeletStartedAt),
    socketCount: entries.filter((entry) => entry.isSocket() && entry.name !== 'kubelet.sock').length,
  };
}

/** A damaged checkpoint does not stop the others from being read. It may be the very fault on this node. */
export function checkpointCollector(host: Host): Collect<Checkpoint[]> {
  return async (snapshot: Snapshot, leftOut: (message: string) => void): Promise<Checkpoint[] | null> => {
    const checkpoints = checkpointPaths(host).flatMap(({ kind, path }) => {
      try {
        // Without a driver the health checkpoint is `{}`, so only its file name identifies it.
        const read = kind === 'health' ? readHealthCheckpoint : readCheckpoint;
        const checkpoint = read(parseJsonText(readRegularFile(path).toString().trim()));
        const isLive = kind === 'devices' && snapshot.kubeletStartedAt !== null;
        return isLive ? { ...checkpoint, plugins: pluginsBeside(path, snapshot) } : checkpoint;
      } catch (error) {
        leftOut(`The checkpoint ${path} could not be read: ${causeOf(error)}.`);
        return [];
      }
    });
    return checkpoints.length > 0 ? checkpoints : null;
  };
}
