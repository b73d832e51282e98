// dra_manager_state: `entries` through 1.30, then a list inside `Data`.
import * as v from 'valibot';
import type { Tree } from '../../formats/tree.ts';
import { mapOf, validated } from '../../formats/validate.ts';
import { pooledId } from '../../model/allocation.ts';
import { indexBy } from '../../model/collections.ts';
import type { Checkpoint } from '../../model/schema/checkpoint.ts';
import type { Claim } from '../../model/schema/list.ts';
import { embeddedOrWhole, entry, newCheckpoint } from './common.ts';

const names = v.nullish(v.array(v.string()), []);

const device = v.object({
  PoolName: v.string(),
  DeviceName: v.string(),
  ShareID: v.nullish(v.string(), null),
  RequestNames: names,
  CDIDeviceIDs: names,
});

const claim = v.object({
  ClaimName: v.string(),
  Namespace: v.string(),
  ClassName: v.nullish(v.string(), null),
  PodUIDs: v.nullable(mapOf(v.unknown()), {}),
  CDIDevices: v.nullish(mapOf(names), {}),
  DriverState: v.nullish(mapOf(v.object({ Devices: v.nullish(v.array(device), []) })), {}),
});

const claims = v.nullish(v.array(claim), []);
const schema = v.object({ entries: claims, ClaimInfoStateList: claims });

function claimOf(saved: v.InferOutput<typeof claim>): Claim {
  const unnamed = Object.values(saved.CDIDevices).map((cdi) => ({
    driver: null,
    pool: null,
    device: null,
    shareId: null,
    cdi,
    repeats: 1,
  }));
  const named = Object.entries(saved.DriverState).flatMap(([driver, { Devices }]) =>
    Devices.map((each) => ({
      driver,
      pool: each.PoolName,
      device: each.DeviceName,
      shareId: each.ShareID || null,
      cdi: each.CDIDeviceIDs,
      repeats: 1,
    })),
  );
  const devices = [...unnamed, ...named];
  return { namespace: saved.Namespace, name: saved.ClaimName, className: saved.ClassName || null, devices };
}

function requestsOf(saved: v.InferOutput<typeof claim>): Checkpoint['claimRequests'] {
  const all = Object.entries(saved.DriverState).flatMap(([driver, { Devices }]) =>
    Devices.map(({ PoolName: pool, DeviceName: device, RequestNames: requests }) => {
      return { namespace: saved.Namespace, claim: saved.ClaimName, driver, id: pooledId({ pool, device }), requests };
    }),
  );
  return [...indexBy(all, (each) => JSON.stringify(each)).values()];
}

export function readClaimCheckpoint(document: Tree): Checkpoint {
  const state = validated('DRA checkpoint', schema, embeddedOrWhole(document, 'Data'));
  const all = [...state.entries, ...state.ClaimInfoStateList];
  const entries = all.flatMap((saved) => {
    const claims = [claimOf(saved)];
    return Object.keys(saved.PodUIDs).map((uid) => entry(uid, { claims }));
  });
  return newCheckpoint('claims', entries, { claimRequests: all.flatMap(requestsOf) });
}
