// `check` on the API objects of a large cluster.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { writeClusterFile } from './cluster-file.ts';
import { isWanted, mebibytes, type Program, timeRow, times } from './row.ts';
import { directory } from './stage.ts';

export async function clusterRows(executable: string): Promise<void> {
  const fileOf = (nodes: number): string => join(directory, `cluster-${nodes}.json`);
  const checkOf = (nodes: number, size: string): Program => ({
    name: `\`check\`, API objects of ${size}`,
    command: [executable, 'check', fileOf(nodes)],
  });
  const large = checkOf(1000, '1,000 nodes and 30,000 pods');
  const largest = checkOf(5000, '5,000 nodes and 150,000 pods');
  // The two files take 1.5 GB, so they are written only if a row is wanted.
  if (![large, largest].some(({ name }) => isWanted(name))) return;

  for (const nodes of [1000, 5000]) writeClusterFile(fileOf(nodes), nodes);
  const jq = { name: "`jq '.items \\| length'`", command: ['jq', '.items | length', fileOf(1000)] };
  await timeRow(large, jq, 3, times(1));
  await timeRow(largest, { ...large, name: 'a fifth of them' }, 1, mebibytes(1024));
  for (const nodes of [1000, 5000]) rmSync(fileOf(nodes));
}
