// Fires when a running container can use GPUs that it does not hold.

import { flatMapped, NO_ITEMS } from '../../model/collections.ts';
import type { Finding } from '../../model/schema/report.ts';
import { holderOfRow } from '../../view/containers.ts';
import type { NodeView } from '../../view/node-view.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

function run({ containers }: NodeView): Finding[] {
  return flatMapped(containers, (container) => {
    const how = container.seesOtherGpus;
    return how
      ? [newFinding(how === 'variable' ? 'sees-all-devices' : `sees-all-devices/${how}`, holderOfRow(container))]
      : NO_ITEMS;
  });
}

export const seesAllDevices: Check = { needs: ['runtime'], run };
