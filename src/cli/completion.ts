import type { Command } from 'commander';

// Each asks ship itself, with the words before the cursor. No answer means a file name.
const SCRIPTS: Record<string, string> = {
  bash: `_ship() {
  local word
  COMPREPLY=()
  while IFS= read -r word; do
    if [[ $word == "\${COMP_WORDS[COMP_CWORD]}"* ]]; then COMPREPLY+=("$word"); fi
  done < <(ship __complete "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _ship ship`,
  zsh: `_ship() {
  local -a found
  found=(\${(f)"$(ship __complete "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _ship ship`,
  fish: `complete -c ship -a '(ship __complete (commandline -opc)[2..] (commandline -ct | string collect -a) 2>/dev/null)'`,
};

export function completionCommand([shell = '']: string[]): number {
  process.stdout.write(`${SCRIPTS[shell]}\n`);
  return 0;
}

/** What may stand in the place of the last of `words`. */
export async function candidates(program: Command, words: string[]): Promise<string[]> {
  const before = words.slice(0, -1);
  const command = program.commands.find((one) => before.includes(one.name()));
  const options = [...(command?.options ?? []), ...program.options];
  const option = options.find(({ long, short, required }) => required && [long, short].includes(before.at(-1) ?? ''));
  if (!option && words.at(-1)?.startsWith('-')) return [...options.flatMap(({ long }) => long ?? []), '--help'];

  const [argument] = command?.registeredArguments ?? [];
  const choices = option ? option.argChoices : argument?.argChoices;
  const name = option?.name() ?? argument?.name() ?? (command ? '' : 'env');
  if (choices) return choices;
  if (name === 'steps') return (await import('../operations/steps.js')).BUILT_IN_NAMES;
  const { environmentNames, releaseNames } = await import('../config/load.js');
  if (name !== 'only' && name !== 'env' && name !== 'from') return [];
  const environments = await (name === 'only' ? releaseNames() : environmentNames()).catch(() => []);
  // A name comes from a file that may be anyone's, and goes onto a command line.
  const plain = environments.filter((environment) => /^[\w.-]+$/.test(environment));
  return command || option ? plain : [...program.commands.map((one) => one.name()), ...plain];
}
