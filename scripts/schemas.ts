import { mkdirSync, writeFileSync } from 'node:fs';
import { toJsonSchema } from '@valibot/to-json-schema';
import { deviceListSchema } from '../src/model/schema/device-list.ts';
import { reportSchema } from '../src/model/schema/report.ts';
import { snapshotListSchema, snapshotSchema } from '../src/model/schema/snapshot.ts';
import { waitSchema } from '../src/model/schema/wait.ts';

const SCHEMAS = {
  Snapshot: snapshotSchema,
  SnapshotList: snapshotListSchema,
  Report: reportSchema,
  DeviceList: deviceListSchema,
  Wait: waitSchema,
};

export function writeSchemas(directory: string): void {
  mkdirSync(directory, { recursive: true });
  for (const [title, schema] of Object.entries(SCHEMAS)) {
    writeFileSync(`${directory}/${title}.json`, `${JSON.stringify({ title, ...toJsonSchema(schema) }, null, 2)}\n`);
  }
}
