// The kinds of value that a flag can take: a choice, a duration, or several of something.
import { InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../model/quantity.ts';
import { nearest } from '../model/suggest.ts';

export function checkedChoice(text: string, choices: readonly string[]): string {
  if (choices.includes(text)) return text;
  const [near] = nearest(text, choices);
  throw new InvalidArgumentError(`${near ? `Did you mean ${near}? ` : ''}The choices are ${choices.join(', ')}.`);
}

export function choiceFlag(flags: string, description: string, choices: readonly string[]): Option {
  return new Option(flags, description).choices(choices).argParser((text) => checkedChoice(text, choices));
}

/** Node's timers go no further than 2^31 ms, and kubectl is given several times --timeout. */
const LONGEST_TIMER_MS = 24 * 3600 * 1000;

interface DurationRules {
  preset?: string;
  allowsZero?: boolean;
  isUnbounded?: boolean;
}

export function durationFlag(name: string, description: string, rules: DurationRules = {}): Option {
  const option = new Option(`--${name} <duration>`, description).argParser((text) => {
    const ms = parseDuration(text);
    if (ms === null) throw new InvalidArgumentError('A duration looks like 500ms, 30s or 1m30s.');
    if (ms === 0 && !rules.allowsZero) throw new InvalidArgumentError('It must be longer than 0.');
    if (ms > LONGEST_TIMER_MS && !rules.isUnbounded) throw new InvalidArgumentError('The limit is 24h.');
    return ms;
  });
  return rules.preset ? option.default(parseDuration(rules.preset), rules.preset) : option;
}

export function repeatableFlag(flags: string, description: string): Option {
  return new Option(flags, `${description}; repeatable`).argParser((text, earlier: string[] = []) => [
    ...earlier,
    text,
  ]);
}

/** Help would be swamped by the choices, so it leaves them to the error and to completion. */
export function repeatableChoice(flags: string, description: string, choices: readonly string[]): Option {
  return repeatableFlag(flags, description)
    .choices(choices)
    .argParser((text, earlier: string[] = []) => [...earlier, checkedChoice(text, choices)]);
}
