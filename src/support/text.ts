/** Scripts that say in one character what others say in three, and cost as much. */
const DENSE = /[\u3040-\u9fff\uac00-\ud7af]/;
const SENTENCE_END =
  /(?<=[.!?]["'”’»)*]{0,2})(?<!\b(?:[A-Z]|e\.g|i\.e|vs|etc|Mrs?|Ms|Dr|St)\.|^\d\d?\.) +|(?<=[。！？।؟])|\n/m;

/** The start and the end of a long text. People write before and after what they paste. */
export function ends(text: string, first: number, last: number): string {
  return text.length <= first + last ? text : `${text.slice(0, first)}\n${text.slice(-last)}`;
}

export const oneLine = (text: string): string => text.replace(/\s+/g, ' ').trim();

/** Blind to letter case and spacing, but not to accents, for telling whether two names or facts are the same. */
export const normalised = (text: string): string => oneLine(text.normalize('NFKC').toLowerCase().replaceAll('_', ' '));

/** Whether a text has nothing that a person could see. */
export const isBlank = (text: string): boolean => !/[^\s\p{Cc}\p{Default_Ignorable_Code_Point}]/u.test(text);

/**
 * A text as a search compares it: blind to letter case, accents and the width of characters. Its length may differ.
 * Marks that make another letter, as in が or कु, stay.
 */
export function searchable(text: string): string {
  // Upper case, since it joins ß with ss and ς with σ.
  const letters = text.normalize('NFKD').toLowerCase().toUpperCase();
  return letters.replace(/[\u0300-\u036f]/g, '').normalize('NFC');
}

/** One line of about `characters` at most. */
export function clip(text: string, characters: number): string {
  const line = oneLine(text.slice(0, characters * 4));
  const most = DENSE.test(line) ? Math.ceil(characters / 2.5) : characters;
  if (line.length <= most) return line;
  return `${line.slice(0, most).replace(/ \S{0,15}$|[\ud800-\udbff]$/, '')}…`;
}

/** The end of a line ends a sentence too. */
export function sentencesOf(text: string): string[] {
  return text
    .split(SENTENCE_END)
    .map((sentence) => sentence.trim())
    .filter(Boolean);
}
