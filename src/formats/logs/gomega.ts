// The YAML under a gomega header such as `<[]*v1.PodResources | len:2, cap:2>:`.
import { endOfLine, startOfLine } from '../text.ts';
import { TextTrouble } from '../tree.ts';
import { parseYaml } from '../yaml.ts';
import type { Parsed } from './cursor.ts';
import { type Block, blockAt } from './prefix.ts';

const MATCHER = /^\s*(?:not )?to\b/;

/** The block under a matcher line is what the test wanted, not what the kubelet said. */
function isExpectation(text: string, start: number, block: Block): boolean {
  const lineStart = startOfLine(text, start);
  return lineStart > 0 && MATCHER.test(block.strip(text.slice(startOfLine(text, lineStart - 1), lineStart)));
}

function gatherYaml(text: string, block: Block): { yaml: string; end: number } {
  const lines: string[] = [];
  for (const line of block.lines) {
    if (line.text.includes('Gomega truncated this representation')) {
      throw new TextTrouble('gomega cut this dump short (format.MaxLength)', line.start);
    }
    const indent = line.text.search(/\S/);
    if (indent < 0 || indent > block.indent) lines.push(line.text);
    else if (MATCHER.test(line.text) || line.end < text.length) return { yaml: lines.join('\n'), end: line.start };
  }
  throw new TextTrouble('the gomega dump is cut short: no line such as "to be empty" follows it', text.length);
}

export function parseGomega(text: string, start: number): Parsed | null {
  const headerEnd = endOfLine(text, start);
  const header = text.slice(start, headerEnd);
  const block = blockAt(text, start);
  if (isExpectation(text, start, block)) return null;
  const length = /^<[^>]*len:(\d+)/.exec(header)?.[1];
  if (length === '0') return { value: { pod_resources: [] }, end: headerEnd };

  const { yaml, end } = gatherYaml(text, block);
  const [value] = parseYaml(`${header.replace(/^[^>]*>:?/, '')}\n${yaml}`, headerEnd);
  if (length !== undefined && !(Array.isArray(value) && value.length === Number(length))) {
    throw new TextTrouble(`the gomega dump is cut short or damaged: its header announces ${length} pods`, start);
  }
  return { value, end };
}
