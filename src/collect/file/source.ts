// Files, stdin, directories and archives as a source.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { isTarHeader } from '../../formats/bytes.ts';
import { indexBy } from '../../model/collections.ts';
import { Trouble } from '../../model/trouble.ts';
import { headOfFile, isDirectory, isRegularFile } from '../../store/files.ts';
import { bundleSource } from '../bundle/source.ts';
import { objectsSource } from '../objects.ts';
import type { ReadOptions } from '../request.ts';
import { type Source, savedNode } from '../source.ts';
import { type Dump, gapsOfDumps, isFromApiServer } from './dump.ts';
import { aboutFile, type FileName, resolveFileName } from './name.ts';
import { dumpsAt } from './read.ts';
import { savedFleet, snapshotIn, withoutUnwrittenClaims } from './to-snapshot.ts';

function listedNodes(dump: Dump & { kind: 'snapshotList' }, name: FileName, readOptions: ReadOptions): Source {
  const nodes = dump.list.items.map((snapshot, index) =>
    savedNode(snapshot.node ?? `item-${index + 1}`, () =>
      snapshotIn([{ ...dump, kind: 'snapshot', snapshot }], name, readOptions),
    ),
  );
  if (indexBy(nodes, (node) => node.name).size < nodes.length)
    throw new Trouble('it has one node twice', 'Keep one of the two.');
  return savedFleet(nodes, dump.list.failures);
}

export function fileSource(text: string, readOptions: ReadOptions): Promise<Source> {
  const { environment } = readOptions;
  const name = resolveFileName(text, '`podres snapshot NAME` saves the live node as NAME.json.');
  if (existsSync(`${name.path}.json`))
    environment.notify(`Reading ${name.path}, not ${name.path}.json, which exists too.`);
  return aboutFile(name.path, async (): Promise<Source> => {
    if (isDirectory(name.path) || (isRegularFile(name.path) && isTarHeader(headOfFile(name.path))))
      return bundleSource(name, readOptions);
    const dumps = await dumpsAt(name.path, 'source', environment);
    if (dumps.length === 1 && dumps[0]?.kind === 'snapshotList') return listedNodes(dumps[0], name, readOptions);
    if (name.pick === null && dumps.every(isFromApiServer))
      return objectsSource(dumps, gapsOfDumps(dumps), readOptions);
    const snapshot = withoutUnwrittenClaims(snapshotIn(dumps, name, readOptions), resolve(name.path));
    return { sourceKind: 'file', extent: 'node', nodes: [savedNode(null, () => snapshot)] };
  });
}
