// A label selector, as kubectl takes it, in the two forms that a pod spec has.
import { Trouble } from '../model/trouble.ts';

interface Requirement {
  key: string;
  operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';
  values?: string[];
}

export interface NodeSelection {
  labels: Record<string, string>;
  requirements: Requirement[];
}

const TERM = /^(!?)([\w./-]+)(?:\s*(==?|!=)\s*([\w.-]*)|\s+(in|notin)\s*\(([\w.,\s-]+)\))?$/;

export function parseNodeSelector(selector: string): NodeSelection {
  const selection: NodeSelection = { labels: {}, requirements: [] };
  for (const term of selector.split(/,(?![^(]*\))/)) {
    const [, not, key, equality, value = '', membership, members = ''] = TERM.exec(term.trim()) ?? [];
    if (!key || (not && (equality || membership))) {
      throw new Trouble(
        `"${term}" is not a label selector`,
        "Examples: gpu=true, zone!=a, 'pool in (a,b)', gpu, '!spot'.",
      );
    }
    if (equality === '!=') {
      selection.requirements.push({ key, operator: 'NotIn', values: [value] });
    } else if (equality) {
      selection.labels[key] = value;
    } else if (membership) {
      const values = members.split(',').map((member) => member.trim());
      selection.requirements.push({ key, operator: membership === 'in' ? 'In' : 'NotIn', values });
    } else {
      selection.requirements.push({ key, operator: not ? 'DoesNotExist' : 'Exists' });
    }
  }
  return selection;
}
