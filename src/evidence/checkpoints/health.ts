// dra_health_state: what each DRA driver last said of its devices.
// The kubelet calls a report Unknown after a while, but writes the file only when a device's health changes. So the times
// in it do not show that a driver has gone quiet, and are not used. A driver that disconnects is taken out of the file.
import * as v from 'valibot';
import { isTree, type Tree } from '../../formats/tree.ts';
import { mapOf, validated } from '../../formats/validate.ts';
import { pooledId } from '../../model/allocation.ts';
import { compareText } from '../../model/collections.ts';
import type { Checkpoint } from '../../model/schema/checkpoint.ts';
import { newCheckpoint } from './common.ts';

const device = v.object({ PoolName: v.string(), DeviceName: v.string(), Health: v.string() });
const schema = mapOf(v.object({ Devices: v.nullable(mapOf(device), {}) }));

export function isHealthCheckpoint(document: Tree): boolean {
  const drivers = Object.values(document);
  return drivers.length > 0 && drivers.every((each) => isTree(each) && Object.keys(each).join() === 'Devices');
}

export function readHealthCheckpoint(document: unknown): Checkpoint {
  const unhealthy = Object.entries(validated('DRA health checkpoint', schema, document))
    .flatMap(([driver, { Devices }]) =>
      Object.values(Devices)
        .filter(({ Health }) => Health === 'Unhealthy')
        .map(({ PoolName: pool, DeviceName: device }) => ({ driver, id: pooledId({ pool, device }) })),
    )
    .sort((a, b) => compareText(a.driver, b.driver) || compareText(a.id, b.id));
  return newCheckpoint('health', [], { unhealthy });
}
