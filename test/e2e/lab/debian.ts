// Unpacks Debian's containerd and busybox. Nothing is installed or started, and the machine's apt lists are left alone.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** A stable release, so that the version stays put, and the first whose containerd (1.7) injects CDI devices. */
const SUITE = 'trixie';
const PACKAGES = ['containerd', 'busybox-static'];
const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';

export function installContainerd(prefix: string): void {
  const apt = join(prefix, 'apt');
  for (const dir of ['lists/partial', 'cache', 'none']) mkdirSync(join(apt, dir), { recursive: true });
  writeFileSync(join(apt, 'sources.list'), `deb [signed-by=${KEYRING}] ${mirror()} ${SUITE} main\n`);
  const options = [
    `Dir::Etc::sourcelist=${apt}/sources.list`,
    `Dir::Etc::sourceparts=${apt}/none`,
    `Dir::State::lists=${apt}/lists`,
    `Dir::Cache=${apt}/cache`,
    'Acquire::Languages=none',
  ].flatMap((option) => ['-o', option]);

  for (const command of [['update'], ['download', ...PACKAGES]]) {
    execFileSync('apt-get', ['-qq', ...options, ...command], { cwd: apt, stdio: 'pipe' });
  }
  for (const file of readdirSync(apt).filter((name) => name.endsWith('.deb'))) {
    execFileSync('dpkg', ['--extract', join(apt, file), prefix]);
  }
  rmSync(apt, { recursive: true });
}

function mirror(): string {
  const query = ['indextargets', '--format', '$(REPO_URI)', 'Origin: Debian', 'Label: Debian'];
  const uri = process.env.DEBIAN_MIRROR || execFileSync('apt-get', query, { encoding: 'utf8' }).split('\n')[0];
  if (!uri) throw new Error('apt knows no Debian mirror. Run apt-get update, or set DEBIAN_MIRROR.');
  return uri;
}
