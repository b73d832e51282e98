// Builders for flags. Each flag's type carries its name and value type, so that the parsed flags are typed.
import { InvalidArgumentError, Option } from 'commander';
import { nearest } from '../model/phrases.ts';
import { parseDuration } from '../model/quantity.ts';

export interface Flag<Name extends string = string, Value = unknown> extends Option {
  /** Only for the compiler. */
  readonly field?: [Name, Value];
}

type CamelCase<Text> = Text extends `${infer First}-${infer Rest}` ? `${First}${Capitalize<CamelCase<Rest>>}` : Text;

/** `rootDir` for `--root-dir <dir>`, and `agent` for `--no-agent`. */
type NameIn<Usage> = Usage extends `${string}--${infer Long}`
  ? CamelCase<Long extends `${infer Name} <${string}` | `no-${infer Name}` ? Name : Long> & string
  : never;

type FieldOf<F extends Flag> = NonNullable<F['field']>;

/** The parsed values of these flags. */
export type FlagsOf<Flags extends readonly Flag[]> = {
  [Field in FieldOf<Flags[number]> as undefined extends Field[1] ? never : Field[0]]: Field[1];
} & { [Field in FieldOf<Flags[number]> as undefined extends Field[1] ? Field[0] : never]?: Field[1] };

export function switchFlag<Usage extends string>(usage: Usage, help: string): Flag<NameIn<Usage>, boolean | undefined> {
  return new Option(usage, help);
}

export function textFlag<Usage extends string>(usage: Usage, help: string): Flag<NameIn<Usage>, string | undefined> {
  return new Option(usage, help);
}

export function parsedFlag<Usage extends string, Value>(
  usage: Usage,
  help: string,
  parse: (text: string, earlier: Value | undefined) => Value,
): Flag<NameIn<Usage>, Value | undefined> {
  return new Option(usage, help).argParser<Value | undefined>(parse);
}

export function withDefault<Name extends string, Value>(
  flag: Flag<Name, Value | undefined>,
  value: NoInfer<Value>,
  shown?: string,
): Flag<Name, Value> {
  return flag.default(value, shown) as Option;
}

export function mandatory<Name extends string, Value>(flag: Flag<Name, Value | undefined>): Flag<Name, Value> {
  return flag.makeOptionMandatory() as Option;
}

export function checkedChoice<Choice extends string>(text: string, choices: readonly Choice[]): Choice {
  const choice = choices.find((each) => each === text);
  if (choice !== undefined) return choice;
  const [near] = nearest(text, choices);
  throw new InvalidArgumentError(`${near ? `Did you mean ${near}? ` : ''}The choices are ${choices.join(', ')}.`);
}

export function choiceFlag<Usage extends string, const Choice extends string>(
  usage: Usage,
  help: string,
  choices: readonly Choice[],
): Flag<NameIn<Usage>, Choice | undefined> {
  return new Option(usage, help).choices(choices).argParser((text) => checkedChoice(text, choices));
}

/** Node's timers go no further than 2^31 ms, and kubectl is given several times --timeout. */
const LONGEST_TIMER_MS = 24 * 3600 * 1000;

/** Its value is in milliseconds. */
export function durationFlag<Name extends string>(
  name: Name,
  help: string,
  { allowsZero = false, isUnbounded = false } = {},
): Flag<Name, number | undefined> {
  return new Option(`--${name} <duration>`, help).argParser((text) => {
    const ms = parseDuration(text);
    if (ms === null) throw new InvalidArgumentError('A duration looks like 500ms, 30s or 1m30s.');
    if (ms === 0 && !allowsZero) throw new InvalidArgumentError('It must be longer than 0.');
    if (ms > LONGEST_TIMER_MS && !isUnbounded) throw new InvalidArgumentError('The limit is 24h.');
    return ms;
  });
}

export function repeatableFlag<Usage extends string>(
  usage: Usage,
  help: string,
): Flag<NameIn<Usage>, string[] | undefined> {
  return parsedFlag(usage, `${help}; repeatable`, (text, earlier: string[] = []) => [...earlier, text]);
}

/** For a long list of choices. Help leaves them out, and the error and completion show them. */
export function repeatableChoice<Usage extends string, Choice extends string>(
  usage: Usage,
  help: string,
  choices: readonly Choice[],
): Flag<NameIn<Usage>, Choice[] | undefined> {
  return new Option(usage, `${help}; repeatable`)
    .choices(choices)
    .argParser((text, earlier: Choice[] = []) => [...earlier, checkedChoice(text, choices)]);
}
