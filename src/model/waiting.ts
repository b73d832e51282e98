// The conditions of `podres wait`.
import { OPERATORS, SUBJECTS } from './enums.ts';
import { nearest } from './phrases.ts';
import type { Condition } from './schema/wait.ts';
import { Trouble } from './trouble.ts';

export function conditionText({ subject, operator, wanted }: Condition): string {
  return `${subject}${operator}${wanted}`;
}

export function parseCondition(text: string): Condition {
  const [, word = '', sign, digits] = /^\s*([A-Za-z]*)\s*(?:(==?|>=|<=)\s*(\d{1,15})\s*$)?/.exec(text) ?? [];
  const subject = SUBJECTS.find((each) => each === word);
  const operator = OPERATORS.find((each) => each === sign?.replace('==', '='));
  if (subject && operator) return { subject, operator, wanted: Number(digits) };
  const [near] = subject || word === '' ? [] : nearest(word, SUBJECTS);
  throw new Trouble(
    `"${text}" is not a condition`,
    `${near ? `Did you mean ${near}? ` : ''}A condition is pods, held, free or allocatable, then =, >= or <=, then a count. ` +
      "Quote > and <, or the shell reads them as redirections:\n  podres wait pods=2 'free>=1'",
  );
}

/** Whether a pod that podres does not see could make the condition seem true. */
export function needsEveryHolder({ subject, operator }: Condition): boolean {
  return subject === 'free' ? operator !== '<=' : subject !== 'allocatable' && operator !== '>=';
}
