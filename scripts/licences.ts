import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

function noticeOf(directory: string): string {
  const { name, version, license } = JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8')) as Record<
    string,
    string
  >;
  const files = readdirSync(directory).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(join(directory, file), 'utf8'))].join(
    '\n\n',
  );
}

/** The bundle is a copy of these packages, so their licences travel with it. */
export function writeLicences(bundledFiles: string[], path: string): void {
  const directories = bundledFiles.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []);
  writeFileSync(
    path,
    [...new Set(directories)]
      .sort()
      .map(noticeOf)
      .join(`\n${'-'.repeat(80)}\n`),
  );
}
