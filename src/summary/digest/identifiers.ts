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

/** The first few things in `text` that must be repeated exactly to be of any use. */
export function identifiersIn(text: string): string[] {
  const found = new Set<string>();
  for (const word of text.match(WORD) ?? []) {
    if (word.length > LONGEST || !/[\d_/@]|\../.test(word)) continue;
    const bare = word.replace(/[.:?-]+$/, '');
    if (bare.length >= 4 && SHAPE.test(bare)) found.add(bare);
    if (found.size === MOST) break;
  }
  return [...found];
}
