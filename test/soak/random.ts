// Choices that one seed repeats.
import { createHash } from 'node:crypto';

export type Random = ReturnType<typeof seeded>;

export function seeded(seed: string) {
  let count = 0;
  const below = (limit: number) => createHash('sha256').update(`${seed} ${count++}`).digest().readUInt32BE() % limit;
  return {
    chance: (percent: number) => below(100) < percent,
    /** Of a list that is not empty. */
    pick: <Item>(items: Item[]) => items[below(items.length)] as Item,
    /** Every card comes once before any comes again, so that a short history has each kind. */
    deck<Card>(cards: Card[]): () => Card {
      const left: Card[] = [];
      return () => {
        if (left.length === 0) left.push(...cards);
        return left.splice(below(left.length), 1)[0] as Card;
      };
    },
  };
}
