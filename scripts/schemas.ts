import { mkdirSync, writeFileSync } from 'node:fs';
import { toJsonSchema } from '@valibot/to-json-schema';
import { deviceListSchema, reportSchema } from '../src/store/output-schemas.ts';
import { snapshotListSchema, snapshotSchema } from '../src/store/snapshot-schema.ts';
import { waitSchema } from '../src/store/wait-schema.ts';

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
