// A directory or an archive as a source.
import { sortedText } from '../../model/collections.ts';
import { newGap } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import type { Gap, NodeFailure, Snapshot } from '../../model/schema/snapshot.ts';
import { KubeletUnavailable, Trouble } from '../../model/trouble.ts';
import { isDirectory } from '../../store/files.ts';
import { asLeftOver } from '../../store/snapshot-file.ts';
import { savedFleet } from '../file/fleet.ts';
import type { FileName } from '../file/name.ts';
import { objectsSource } from '../objects.ts';
import type { ReadOptions } from '../request.ts';
import { type Source, savedNode } from '../source.ts';
import { openArchive } from './archive.ts';
import { openDirectory } from './directory.ts';
import type { Folder } from './folder.ts';
import { apiObjectsIn, readBundleNode, sharing } from './node.ts';
import { planOf } from './plan.ts';
import { hasLayout } from './recognise.ts';

async function openFolder(path: string): Promise<Folder> {
  if (isDirectory(path)) return openDirectory(path);
  const { top, packed } = await openArchive(path);
  return packed && !hasLayout(top) ? packed : top;
}

function passedOverGaps(names: string[]): Gap[] {
  const message = `Passed over, because podres found no node there: ${someOf(sortedText(names))}.`;
  return names.length > 0 ? [newGap('node-passed-over', message)] : [];
}

/** Unlike `aboutFile`, it keeps what `check` can still look at. */
function about(path: string, error: unknown): unknown {
  if (!(error instanceof Trouble)) return error;
  return new KubeletUnavailable(
    `${path}: ${error.message}`,
    error.advice,
    error instanceof KubeletUnavailable ? error.partialSnapshot : null,
  );
}

export async function bundleSource({ path, pick }: FileName, readOptions: ReadOptions): Promise<Source> {
  const folder = await openFolder(path);
  const plan = await planOf(folder, (kind) => kind !== 'log' || readOptions.needs.fromHost.includes('log'));
  await folder.storage.fetch([...plan.nodes.flatMap(({ files }) => files), ...plan.shared]);
  const bundle = { folder, pick, readOptions, withShared: sharing(folder, plan.shared) };
  const gaps = passedOverGaps(plan.passedOver);

  if (plan.objects) {
    const objects = await apiObjectsIn(folder, plan.shared);
    return { ...objectsSource(objects.dumps, [...plan.objects.gaps, ...objects.gaps], readOptions), gaps };
  }
  const [first] = plan.nodes;
  if (plan.isLone && first) {
    let read: Promise<Snapshot> | undefined;
    const node = savedNode(null, () => {
      read ??= readBundleNode(first, bundle).catch((error: unknown) => Promise.reject(about(path, error)));
      return read;
    });
    return { sourceKind: 'file', extent: 'node', nodes: [node], gaps };
  }
  const leftOver = new Map<string | null, NodeFailure>(
    plan.failures.flatMap((each) => (each.hadFile ? [[each.node, each]] : [])),
  );
  const nodes = plan.nodes.map((node) =>
    savedNode(node.name, async () => {
      const snapshot = await readBundleNode(node, bundle);
      const failure = leftOver.get(node.name);
      return failure ? asLeftOver(snapshot, failure) : snapshot;
    }),
  );
  return savedFleet(nodes, plan.failures, gaps);
}
