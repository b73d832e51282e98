// Finds a device by a short or differently spelt ID that a user typed. Conflicts are always checked on full IDs.

const PCI_ADDRESS = /^(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])$/;
/** An Xid line of NVIDIA's driver has `(PCI:0000:3b:00):`, without the function. */
const XID_ADDRESS = /^\(?(?:pci:)?([0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2})(\.[0-7])?\)?:?$/;
const UUID = /([0-9a-f]{8})-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}/;

/** Anything shorter is more likely a device's number than the start of its UUID. */
const SHORTEST_UUID_START = 3;

/** How plugins spell a share or a partition: `::1`, `/vgpu1`, `/gi4`, `-_-7`, `-3`. */
const SHARE_SUFFIX = /^(?:::\d+|\/.+|-_-\d+|-\d+)$/;

function samePciAddress(query: string, id: string): boolean {
  const [, queryDomain, queryAddress] = PCI_ADDRESS.exec(query) ?? [];
  if (!queryAddress) return false;
  const [, domain, address] = PCI_ADDRESS.exec(id) ?? [];
  // nvidia-smi prints the domain with eight digits, the kernel with four.
  const sameDomain = !queryDomain || !domain || Number.parseInt(queryDomain, 16) === Number.parseInt(domain, 16);
  return address === queryAddress && sameDomain;
}

/** With or without the `GPU-` or `MIG-` before it. */
function startsUuid(query: string, id: string): boolean {
  const uuid = UUID.exec(id);
  if (!uuid) return false;
  const withinUuid = id.startsWith(query) && query.length > uuid.index && query.length <= uuid.index + uuid[0].length;
  return withinUuid || (query.length >= SHORTEST_UUID_START && uuid[0].startsWith(query));
}

/** Shortens a UUID to its first group, which `deviceIdMatcher` still accepts. */
export function shortId(id: string): string {
  return id.replace(UUID, '$1');
}

export function deviceIdMatcher(text: string): (id: string) => boolean {
  const query = text
    .trim()
    .toLowerCase()
    .replace(XID_ADDRESS, (_, slot: string, part = '.0') => slot + part);
  return (fullId: string): boolean => {
    const id = fullId.toLowerCase();
    const isShare = id.startsWith(query) && SHARE_SUFFIX.test(id.slice(query.length));
    return (
      query !== '' &&
      (id === query || shortId(id) === query || isShare || startsUuid(query, id) || samePciAddress(query, id))
    );
  };
}
