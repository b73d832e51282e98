// A List reply in each form that people have it in. These are written from the formats' rules, not from the readers.
import { gzipSync } from 'node:zlib';
import { loadSync } from '@grpc/proto-loader';
import { stringify } from 'yaml';
import type { WirePod } from '../../src/formats/wire/messages.ts';
import { ROOT } from './podres.ts';

const { List } = loadSync(`${ROOT}/proto/v1.proto`)['v1.PodResourcesLister'];

const snakeCase = (key: string) =>
  key === 'ID' ? key : key.replaceAll(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const isDefault = (value) => !value || value.length === 0;

function reshape(value, { key = String, number = Number, emitDefaults = false }) {
  const next = (inner) => reshape(inner, { key, number, emitDefaults });
  if (Array.isArray(value)) return value.map(next);
  if (typeof value === 'number') return number(value);
  if (value === null || typeof value !== 'object') return value;
  const entries = Object.entries(value).filter(([, inner]) => emitDefaults || !isDefault(inner));
  return Object.fromEntries(entries.map(([name, inner]) => [key(name), next(inner)]));
}

const goJson = (value) => reshape(value, { key: snakeCase });

function textFields(message, separator: string): string {
  const field = (key: string, value) => {
    if (typeof value !== 'object') return `${key}:${separator === '\n' ? ' ' : ''}${JSON.stringify(value)}`;
    const inner = textFields(value, separator);
    return separator === '\n' ? `${key}: <\n${inner.replaceAll(/^/gm, '  ')}\n>` : `${key}:{${inner}}`;
  };
  return Object.entries(message)
    .flatMap(([key, values]) => [values].flat().map((value) => field(key, value)))
    .join(separator);
}

const GO_TYPES = {
  podResources: 'PodResources',
  containers: 'ContainerResources',
  devices: 'ContainerDevices',
  memory: 'ContainerMemory',
  topology: 'TopologyInfo',
  nodes: 'NUMANode',
  dynamicResources: 'DynamicResource',
  claimResources: 'ClaimResource',
  cdiDevices: 'CDIDevice',
};
const GO_NAMES = { size: 'Size_', cdiDevices: 'CDIDevices' };

function gogo(type: string, message): string {
  const value = (key: string, inner) => {
    const innerType = GO_TYPES[key];
    if (!Array.isArray(inner)) return innerType ? gogo(innerType, inner) : inner;
    return innerType
      ? `[]*${innerType}{${inner.map((item) => `${gogo(innerType, item)},`).join('')}}`
      : `[${inner.join(' ')}]`;
  };
  if (message === null) return 'nil';
  const fields = Object.entries(message).map(
    ([key, inner]) => `${GO_NAMES[key] ?? key[0].toUpperCase() + key.slice(1)}:${value(key, inner)},`,
  );
  return `&${type}{${fields.join('')}}`;
}

const oneLine = (message, separator = ' ') => textFields(goJson(message), separator);
const behindPrefix = (text: string) => `${text.replaceAll(/^/gm, (_, at) => `2026-03-01T10:00:0${at % 10}.1Z `)}\n`;

const protobuf = (podResources: WirePod[]): Buffer => List.responseSerialize({ podResources });

function framed(pods: WirePod[]): Buffer {
  const head = Buffer.alloc(5);
  head.writeUInt32BE(protobuf(pods).length, 1);
  return Buffer.concat([head, protobuf(pods)]);
}

function gomega(pods: WirePod[]): string {
  const yaml = stringify(goJson(pods), { sortMapEntries: true, indentSeq: false })
    .trimEnd()
    .replaceAll(/^/gm, '        ');
  return `Expected\n    <[]*v1.PodResources | len:${pods.length}, cap:4>: \n${yaml}\nto be empty`;
}

type Writer = (pods: WirePod[]) => string | Buffer;

/** Forms in which a cut always shows. */
export const SELF_DELIMITING: Record<string, Writer> = {
  grpcurl: (podResources) => JSON.stringify(reshape({ podResources }, { number: String }), null, 2),
  'grpcurl -emit-defaults': (podResources) =>
    JSON.stringify(reshape({ podResources }, { number: String, emitDefaults: true })),
  'Go JSON': (podResources) => JSON.stringify(goJson({ podResources })),
  'a bare array': (pods) => JSON.stringify(goJson(pods), null, 1),
  'JSON behind a CI prefix': (podResources) => behindPrefix(JSON.stringify({ podResources }, null, 2)),
  'a klog list': (pods) => `I0301 10:00:00.000000 1 a.go:1] "listed" pods=${JSON.stringify(goJson(pods))} n=1\n`,
  'a gogo reply': (podResources) => `got ${gogo('ListPodResourcesResponse', { podResources })} in 3ms\n`,
  'a gogo slice': (pods) =>
    `\x1b[1mINFO\x1b[0m: v1PodResources.PodResources:[${pods.map((pod) => gogo('PodResources', pod)).join(' ')}]\n`,
  'a protobuf text slice': (pods) =>
    `INFO: v1PodResources.PodResources:[${pods.map((pod) => oneLine(pod, '  ')).join(' ')}]\n`,
  'protobuf text in a klog string': (podResources) =>
    `I0301 10:00:00.000000 1 a.go:1] "listed" reply=${JSON.stringify(oneLine({ podResources }))} n=1\n`,
  gomega: (pods) => behindPrefix(gomega(pods)),
  'a gRPC frame': framed,
  gzip: (pods) => gzipSync(protobuf(pods)),
};

/** Forms in which only a cut inside a pod shows. */
export const DELIMITED_BY_POD: Record<string, Writer> = {
  protobuf,
  'protobuf text': (podResources) => oneLine({ podResources }),
  'grpcurl -format text': (podResources) => `${textFields(goJson({ podResources }), '\n')}\n`,
};

export const WRITERS: Record<string, Writer> = {
  ...SELF_DELIMITING,
  ...DELIMITED_BY_POD,
  YAML: (podResources) => stringify(reshape({ podResources }, { number: String })),
  'grpcurl -format text behind a CI prefix': (pods) =>
    behindPrefix(DELIMITED_BY_POD['grpcurl -format text'](pods).toString()),
};
