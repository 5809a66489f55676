/** Something that must be repeated exactly to be of any use. */
export interface Identifier {
  readonly name: string;
  /** With the words before it, which often say what it is: "gate code is 4471". */
  readonly phrase: string;
}

const MOST = 8;
const LONGEST = 100;
/** A run of the characters that identifiers are made of. */
const WORD = /[A-Za-z0-9$€£/~][\w@:/.+=?&%#~-]{3,}/g;
const SHAPES = [
  /^https?:\/\/./,
  /^[\w.+-]+@[\w-]+\.\w/,
  /^[$€£]\d/,
  // Paths and file names.
  /^[\w~./-]*[a-z]{2}\.(?:[cm]?[jt]sx?|py|rs|go|java|rb|c|h|cpp|sh|sql|json|ya?ml|toml|ini|conf|csv|md|txt|db|log|pdf)$/,
  /^~?\/[\w.-]+\/[\w./-]+$/,
  // Dates, addresses, versions and long numbers.
  /^v?\d+(?:[.:/-]\d+){2,}$|^(?!(?:19|20)\d\d$)\d{4,}$/,
  // Codes that mix letters and digits, but no quantity such as 10km or 21st.
  /^(?!\d[\d.:]*-?[a-z-]+$|\d[\d:]*[AP]M$)(?=.*\d)(?=.*[A-Za-z])[\w.:-]+$/,
  /^[A-Z]{2,}(?:_[A-Z]+)+$/,
];
const SHAPE = new RegExp(SHAPES.map(({ source }) => source).join('|'));

const LEAD_IN = /(?<![\w'’])(?:[A-Za-z][A-Za-z'’-]*:? ){1,3}[`"(#]?$/;
const LEAD_CHARACTERS = 40;
const FILLERS = /^(?:(?:the|an?|my|our|and|but|so|is|it['’]s|to|of|in|on|at|with|for) )+/i;

function leadIn(text: string, index: number): string {
  const [words = ''] = LEAD_IN.exec(text.slice(Math.max(0, index - LEAD_CHARACTERS), index)) ?? [];
  return words.replace(FILLERS, '').replace(/[`"(]$/, '');
}

/** The first few identifiers in `text`. */
export function identifiersIn(text: string): Identifier[] {
  const found: Identifier[] = [];
  for (const { 0: word, index } of text.matchAll(WORD)) {
    if (word.length > LONGEST || !/[\d_/@]|\../.test(word)) continue;
    const name = word.replace(/[.:?-]+$/, '');
    if (name.length < 4 || !SHAPE.test(name) || found.some((known) => known.name === name)) continue;
    if (found.push({ name, phrase: leadIn(text, index) + name }) === MOST) break;
  }
  return found;
}
