// Parses and prints sizes, Kubernetes quantities and durations.

const BINARY_UNITS = { Gi: 2 ** 30, Mi: 2 ** 20, Ki: 2 ** 10 };

/** Uses the largest unit that divides the size. */
export function exactBytes(bytes: number): string {
  const unit = Object.entries(BINARY_UNITS).find(([, size]) => bytes > 0 && bytes % size === 0);
  return unit ? `${bytes / unit[1]}${unit[0]}` : `${bytes}`;
}

/** Rounds to two decimals. */
export function formatBytes(bytes: number): string {
  const unit = Object.entries(BINARY_UNITS).find(([, size]) => bytes >= size);
  return unit ? `${Number((bytes / unit[1]).toFixed(2))}${unit[0]}` : `${bytes}`;
}

const QUANTITY = /^\+?(\d+\.?\d*|\.\d+)(?:[eE]([+-]?\d+)|([KMGTPE])i|([numkMGTPE]))?$/;

/** A Kubernetes quantity times `scale`, rounded up as Kubernetes does. Null if the text is not a quantity. */
export function parseQuantity(text: string, scale = 1): number | null {
  const [, digits, exponent, binary, decimal = ' '] = QUANTITY.exec(text) ?? [];
  if (digits === undefined) return null;
  const amount = Number(`${digits}e${exponent ?? 3 * ('num kMGTPE'.indexOf(decimal) - 3)}`);
  const exact = amount * scale * 1024 ** (binary ? 'KMGTPE'.indexOf(binary) + 1 : 0);
  // 1.1 times 1000 is a little more than 1100.
  return Math.min(Math.ceil(Number.isInteger(exact) ? exact : Number(exact.toPrecision(15))), Number.MAX_SAFE_INTEGER);
}

const MILLISECONDS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };
const DURATION_PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|\u00b5s|ms|s|m|h|d)/g;

/** Milliseconds, or null. As in kubectl, `1m30s` has units and a bare whole number is seconds. */
export function parseDuration(text: string): number | null {
  if (/^\d+$/.test(text)) return Number(text) * 1000;
  if (text === '' || text.replaceAll(DURATION_PART, '') !== '') return null;
  let total = 0;
  for (const [, amount, unit = ''] of text.matchAll(DURATION_PART)) total += Number(amount) * (MILLISECONDS[unit] ?? 0);
  return total;
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 60_000) return `${Number((ms / 1000).toFixed(1))}s`;
  const seconds = Math.round(ms / 1000);
  const hours = Math.floor(seconds / 3600);
  return `${hours ? `${hours}h` : ''}${Math.floor(seconds / 60) % 60}m${seconds % 60}s`;
}

/** In one unit, as kubectl's AGE column has it. */
export function formatAge(ms: number): string {
  const aboveSeconds = Object.entries(MILLISECONDS).filter(([, each]) => each > 1000);
  const [unit, size] = aboveSeconds.findLast(([, each]) => ms >= 2 * each) ?? ['s', 1000];
  return `${Math.floor(ms / size)}${unit}`;
}
