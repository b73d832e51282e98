// `check` on the API objects of a large cluster: from a file, and through the real kubectl.
import { rmSync, writeFileSync } from 'node:fs';
import { toJson } from '../../src/render/data.ts';
import { PODS_PER_NODE, serveCluster, writeClusterFile } from './api-objects.ts';
import { costOf, type Program, type Staged } from './measure.ts';
import { EXECUTABLE, mebibytes, OTHER_BUILD, timeRow, times, timesTheMemory } from './row.ts';
import { pathFor } from './stage.ts';

const CHECK_LIVE = ['check', '--all-nodes', '--no-agent'];

function sizeOf(nodes: number): string {
  return `${nodes.toLocaleString('en')} nodes and ${(nodes * PODS_PER_NODE).toLocaleString('en')} pods`;
}

async function fileRows(): Promise<void> {
  const checkOf = (nodes: number, format: 'json' | 'yaml'): Program => {
    const file = `${pathFor(`cluster ${nodes}`)}.${format}`;
    return {
      name: `\`check\`, ${format === 'json' ? 'API objects' : 'YAML'} of ${sizeOf(nodes)}`,
      command: [EXECUTABLE, 'check', file],
      // The largest file takes over 1 GB, so each is there only while its row runs.
      async stage(): Promise<Staged> {
        writeClusterFile(file, nodes, format);
        return { remove: () => rmSync(file) };
      },
    };
  };
  const large = checkOf(1000, 'json');
  const jq = { name: "`jq '.items \\| length'`", command: ['jq', '.items | length', ...large.command.slice(-1)] };
  await timeRow(large, jq, 3, times(1));
  await timeRow(checkOf(5000, 'json'), { ...large, name: 'a fifth of them' }, 1, mebibytes(1024));
  await timeRow(checkOf(500, 'yaml'), { ...checkOf(500, 'json'), name: 'the same as JSON' }, 3, timesTheMemory(3));
}

function throughKubectl(nodes: number): Program {
  const kubeconfig = pathFor(`kubeconfig ${nodes}`);
  return {
    name: `\`${CHECK_LIVE.join(' ')}\`, ${sizeOf(nodes)}`,
    command: [EXECUTABLE, ...CHECK_LIVE, '--kubeconfig', kubeconfig],
    async stage(): Promise<Staged> {
      const { url, stop } = await serveCluster(nodes);
      const clusters = [{ name: 'bench', cluster: { server: url } }];
      const contexts = [{ name: 'bench', context: { cluster: 'bench' } }];
      writeFileSync(
        kubeconfig,
        toJson({ kind: 'Config', apiVersion: 'v1', 'current-context': 'bench', clusters, contexts }),
      );
      const onePage = await costOf(['kubectl', 'get', '--raw', '/api/v1/pods?limit=5000', '--kubeconfig', kubeconfig]);
      return { remove: stop, childMib: onePage.mib };
    },
  };
}

export async function clusterRows(): Promise<void> {
  await fileRows();
  const [tenth, all] = [throughKubectl(500), throughKubectl(5000)];
  const getPods = ['kubectl', 'get', 'pods', '-A', '-o', 'json'];
  const kubectl = {
    name: `\`${getPods.join(' ')}\``,
    command: [...getPods, '--cache-dir', pathFor('kubectl cache'), ...tenth.command.slice(-2)],
  };
  await timeRow(tenth, kubectl, 3, times(0.3), timesTheMemory(0.2));
  // A build that does not read in pages would need 25 GiB for this row.
  if (OTHER_BUILD === undefined)
    await timeRow(all, { ...tenth, name: 'a tenth of them' }, 3, times(12), mebibytes(1024));
}
