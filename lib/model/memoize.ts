import { TextIndex } from './text-index.ts';

const MOST_ENTRIES = 20_000;

/** Remembers a function's answers, up to a bound: a column of all-different values gains nothing from more. */
export function memoize<Key, Answer extends {} | null>(compute: (key: Key) => Answer): (key: Key) => Answer {
  const answers = new Map<Key, Answer>();
  return (key) => {
    const known = answers.get(key);
    if (known !== undefined) return known;
    const answer = compute(key);
    if (answers.size < MOST_ENTRIES) answers.set(key, answer);
    return answer;
  };
}

/** The same, for the texts of cells. */
export function memoizeText<Answer>(compute: (text: string) => Answer): (text: string) => Answer {
  const texts = new TextIndex();
  const answers: Answer[] = [];
  return (text) => {
    const number = texts.numberOf(text);
    if (number >= 0) return answers[number]!;
    if (texts.size >= MOST_ENTRIES) return compute(text);
    // The text may be a slice of a large chunk, which an answer that is cut from it would keep in memory.
    const answer = compute(text.length > 12 ? structuredClone(text) : text);
    texts.add(text);
    answers.push(answer);
    return answer;
  };
}
