// The YAML of `crictl inspect`. Older versions print one container after another, with no `---` between them.
import { endOfYaml, parseYaml } from './yaml.ts';

/** The keys are sorted, and `--quiet` leaves `info` out. */
export const CRICTL_YAML = /^(?:- )?(?:info:\n|status:\n(?= +annotations:))/;

export function readCrictlYaml(text: string, start: number): { documents: unknown[]; end: number } {
  const end = endOfYaml(text, start);
  const yaml = text.slice(start, end);
  let offset = start;
  const documents = yaml.split(yaml.startsWith('status') ? /^(?=status:$)/m : /^(?=info:$)/m).flatMap((piece) => {
    offset += piece.length;
    return parseYaml(piece, offset - piece.length);
  });
  return { documents, end };
}
