// Fires when the machine has a GPU that nothing offers, unless its plugin is known to call it unhealthy.

import { groupsOf } from '../../model/collections.ts';
import type { Finding } from '../../model/schema/report.ts';
import { isStarting } from '../../model/snapshot.ts';
import { offerSource, withAddress } from '../../view/holders.ts';
import type { NodeView } from '../../view/node-view.ts';
import type { UnofferedGpu } from '../../view/resources.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

function run(view: NodeView): Finding[] {
  if (!view.sources.hardware) return [];
  const unhealthy = new Set(view.resources().flatMap(({ ids }) => ids));
  const gpus = view.unofferedGpus().filter(({ id }) => !unhealthy.has(id));
  const isMissed = ({ isMeant }: UnofferedGpu): boolean => isMeant === true && !isStarting(view, 'devices');
  return groupsOf(gpus, isMissed).map((group) =>
    newFinding(isMissed(group[0]) ? 'device-not-offered' : 'device-not-offered/maybe-meant', {
      resource: group[0].resource,
      ids: group.map(({ id }) => id),
      names: group.map(({ row, id }) => withAddress(id, row)),
      witnesses: ['hardware', offerSource({ kind: 'devices' }, view)],
    }),
  );
}

export const deviceNotOffered: Check = { run };
