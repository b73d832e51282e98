// A label selector, as kubectl takes it, in the two forms that a pod spec has.
import { Trouble } from '../../model/trouble.ts';

interface Requirement {
  key: string;
  operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist' | 'Gt' | 'Lt';
  values?: string[];
}

export interface NodeSelection {
  labels: Record<string, string>;
  requirements: Requirement[];
}

const TERM = /^(?:(!)\s*)?([\w./-]+)(?:\s*(==?|!=|[<>])\s*([\w.-]*)|\s+(in|notin)\s*\(([^()]*)\))?$/;
const NAME = /^[A-Za-z\d](?:[\w.-]{0,61}[A-Za-z\d])?$/;
const PREFIX = /^[a-z\d](?:[a-z\d.-]{0,251}[a-z\d])?\//;

const OPERATORS: Record<string, Requirement['operator']> = {
  '=': 'In',
  '==': 'In',
  in: 'In',
  '!=': 'NotIn',
  notin: 'NotIn',
  '>': 'Gt',
  '<': 'Lt',
};

function requirementOf(term: string): Requirement | null {
  const [, not, key = '', comparison, value = '', membership, members] = TERM.exec(term.trim()) ?? [];
  if (!NAME.test(key.replace(PREFIX, ''))) return null;
  const operator = OPERATORS[comparison ?? membership ?? ''];
  if (!operator) return { key, operator: not ? 'DoesNotExist' : 'Exists' };
  const values = members?.split(',').map((member) => member.trim()) ?? [value];
  const isValue = (text: string): boolean =>
    operator === 'Gt' || operator === 'Lt' ? /^\d{1,18}$/.test(text) : text === '' || NAME.test(text);
  return !not && values.every(isValue) ? { key, operator, values } : null;
}

/** `given` are labels that are asked for already. */
export function parseNodeSelector(selector: string | null, given: Record<string, string>): NodeSelection {
  const labels = new Map(Object.entries(given));
  const requirements: Requirement[] = [];
  for (const term of selector?.split(/,(?![^(]*\))/) ?? []) {
    const requirement = requirementOf(term);
    if (!requirement) {
      const examples = "Examples: gpu=true, zone!=a, 'pool in (a,b)', gpu, '!spot', 'gpus>1'.";
      throw new Trouble(`"${term}" is not a label selector`, examples);
    }
    // A second value for one label must hold too, and so cannot take the place of the first.
    const { key, operator, values: [value = ''] = [] } = requirement;
    if (operator === 'In' && term.includes('=') && (labels.get(key) ?? value) === value) labels.set(key, value);
    else requirements.push(requirement);
  }
  return { labels: Object.fromEntries(labels), requirements };
}
