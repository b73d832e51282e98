// The completion scripts, in the real shells.
import { describe, expect, it } from 'vitest';
import { scratch, shell } from '../support/podres.ts';
import { lacks } from '../support/tools.ts';

/** Each prints what its shell offers for the command line in $LINE. */
const DRIVERS = {
  bash: `source <(podres completion bash)
    read -ra COMP_WORDS <<< "$LINE"; COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _podres; echo "\${COMPREPLY[*]}"`,
  fish: 'podres completion fish | source; complete -C "$LINE"',
  // zsh completes only in a terminal.
  zsh: `zmodload zsh/zpty; zpty tty zsh -f -i
    zpty -w tty 'autoload -U compinit; compinit -u -D; source <(podres completion zsh); podres() { echo "got=$*=end"; }; echo ready$((1+1))'
    zpty -r tty text '*ready2*'; zpty -w tty "$LINE"$'\\t'; zpty -r tty text '*got=*=end*'; zpty -d tty; echo "\${text##*got=}"`,
};

describe.each(Object.entries(DRIVERS))('%s', (name, driver) => {
  it.skipIf(lacks(name)).each([
    ['podres snap', 'snapshot'],
    ['podres diff --fail', '--fail-on'],
    ['podres list -o ya', 'yaml'],
    ['podres completion fi', 'fish'],
  ])('completes "%s" to %s', async (LINE, word) => {
    const cwd = scratch({ driver });
    const { stdout, stderr } = await shell(`${name} driver`, { cwd, env: { LINE, HOME: cwd } });
    expect(stdout, stderr).toContain(word);
  });
});
