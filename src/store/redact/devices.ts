// A device has many names, and the analysis joins them by their spelling. So only the parts that identify are replaced.
import { type Replace, WORD } from './stand-in.ts';

/** Words that devices have everywhere. A node called `gpu-1` is not to be found in the device `gpu-1`. */
const COMMON_WORD =
  /^(?:(?:gpu|vgpu|mig|nvidia|card|dev|device|accel|nic|vf|dra|channel|claim|common|all|gi|dri|vfio)?\d*|\d+gb?)$/i;

const IDENTIFYING = new RegExp(
  [
    // A PCI address comes first, so that nothing matches inside it.
    '(?<address>\\b(?:[0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\\.[0-7]\\b)',
    '[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}',
    // NVIDIA's IDs of any other form, MAC addresses and InfiniBand GUIDs.
    '(?<=\\b(?:GPU|MIG)-)(?!GPU-)[0-9a-z]+(?:-[0-9a-z]+)*',
    '\\b[0-9a-f]{2}(?:[:-][0-9a-f]{2}){5,7}\\b',
    '\\b[0-9a-f]{4}(?::[0-9a-f]{4}){3}\\b',
    // Hashes and serial numbers.
    '(?<![a-z0-9])(?:[0-9a-f]{8,}|(?=[a-z0-9]{8})(?:[a-z]{0,16}\\d){6}[a-z0-9]*)(?![a-z0-9])',
  ]
    .map((pattern) => pattern.replaceAll('a-f', 'a-fA-F').replaceAll('a-z', 'a-zA-Z'))
    .join('|'),
  'g',
);

const CDI_NAME = /^([^=]+=)(.*)$/s;
/** How a pod's status names a DRA device that has no CDI name. */
const DRIVER_POOL_DEVICE = /^([^/=.]+\.[^/=]+\/)([^=]+\/[^/=]+)$/;

export interface DeviceNames {
  device: Replace;
  pooled: Replace;
}

/** `nodes` are the names of the node and its pools, and `ids` those of its devices. */
export function deviceStandIns(standIn: Replace, nodes: Set<string>, ids: Set<string>): DeviceNames {
  const names = [...nodes]
    .flatMap((name) => [name, name.replace(/\..*/, '')])
    .filter((name) => /^[\w./-]+$/.test(name) && name.match(WORD)?.some((word) => !COMMON_WORD.test(word)))
    .sort((a, b) => b.length - a.length)
    .map((name) => `|(?<![a-zA-Z0-9])${name.replaceAll('.', '\\.')}(?![a-zA-Z0-9])`);
  const identifying = new RegExp(IDENTIFYING.source + names.join(''), 'g');
  const id: Replace = (text) => text.replace(identifying, (part, address?: string) => address ?? standIn(part));

  /** A driver may put anything there, such as the names of the claim and the pod. Only the device's name is spared. */
  const cdiName = (kind: string, name: string): string => {
    const own = [...name.matchAll(/(?<=^|[-_.])./g)].find(({ index }) => ids.has(name.slice(index)))?.index;
    const words = new Set(kind.match(WORD));
    const rest = name
      .slice(0, own)
      .replace(new RegExp(`${identifying.source}|[a-zA-Z0-9]+`, 'g'), (part, address?: string) =>
        address || words.has(part) || COMMON_WORD.test(part) ? id(part) : standIn(part),
      );
    return kind + rest + (own === undefined ? '' : id(name.slice(own)));
  };

  const pooled: Replace = (text) => {
    const end = text.lastIndexOf('/') + 1;
    return standIn(text.slice(0, end)) + id(text.slice(end));
  };

  const device: Replace = (text) => {
    const [, kind, name = ''] = CDI_NAME.exec(text) ?? [];
    if (kind) return cdiName(kind, name);
    const [, driver, pooledId = ''] = DRIVER_POOL_DEVICE.exec(text) ?? [];
    return driver ? driver + pooled(pooledId) : id(text);
  };
  return { device, pooled };
}
