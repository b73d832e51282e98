export const TAR_BLOCK = 512;
const CHECKSUM = { from: 148, until: 156 };
const MAGIC_AT = 257;
const SPACE = 0x20;

/** A volume label and the v7 format lack the magic word, so the checksum tells too. No text has a zero in it. */
export function isTarHeader(bytes: Buffer): boolean {
  const block = bytes.subarray(0, TAR_BLOCK);
  if (block.toString('latin1', MAGIC_AT - 1).startsWith('\0ustar')) return true;
  const written = /^ *([0-7]+)[\0 ]*$/.exec(block.toString('latin1', CHECKSUM.from, CHECKSUM.until))?.[1];
  if (block.length < TAR_BLOCK || written === undefined || !block.includes(0)) return false;
  const sum = block.reduce((all, byte, at) => all + (at >= CHECKSUM.from && at < CHECKSUM.until ? SPACE : byte), 0);
  return sum === Number.parseInt(written, 8);
}
