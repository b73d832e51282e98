import { statSync } from 'node:fs';
import { posix } from 'node:path';
import { CHECKPOINT_PATHS } from '../../model/checkpoint.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import type { PluginFiles } from '../../model/waiting.ts';
import { orElse } from '../../store/files.ts';
import type { Host } from './host.ts';

const DIRECTORY = posix.dirname(CHECKPOINT_PATHS.devices);

/** Undefined where there is no device checkpoint. */
export function pluginFilesOf(host: Host, { kubeletStartedAt }: Snapshot): PluginFiles | undefined {
  for (const files of [host.defaultKubeletFiles, host.kubeletFiles]) {
    const checkpoint = files && orElse(null, () => statSync(files.locate(CHECKPOINT_PATHS.devices)));
    if (!checkpoint) continue;
    const isSocket = (name: string): boolean =>
      orElse(false, () => statSync(files.locate(`${DIRECTORY}/${name}`)).isSocket());
    return {
      isCheckpointCurrent: checkpoint.mtimeMs >= Date.parse(kubeletStartedAt ?? ''),
      socketCount: files.names(DIRECTORY).filter((name) => name !== 'kubelet.sock' && isSocket(name)).length,
    };
  }
  return undefined;
}
