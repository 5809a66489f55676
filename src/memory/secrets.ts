/** Forms that are a credential whatever stands around them. */
const SHAPES = [
  /-----BEGIN [A-Z ]{0,30}PRIVATE KEY/,
  /\b(?:sk|pk|rk|gsk|xai|hf|r8|npm|pplx|glpat|gh[opusr]|github_pat|xox[abeprs]|whsec)[-_](?=[\w-]{0,80}[A-Z\d])[\w-]{16,}/,
  /\b(?:(?:AKIA|ASIA)[A-Z\d]{16}\b|AIza[\w-]{30})/,
  /\beyJ[\w-]{8,400}\.eyJ[\w-]{8}/,
  /:\/\/[^\s:/@]{0,100}:(?![$<{*])[^\s/@]{3,200}@/,
  /\bBearer (?=[\w.~+/-]{0,80}\d)[\w.~+/-]{16}/i,
  /\bPIN(?: code| number)?(?: is |: ?| ?= ?|\n)\d{4}/i,
];

const PASSWORD = 'pass(?:word|wd|phrase|code|wort)|contraseña|mot de passe|senha|пароль|密码|密碼|パスワード';
const KEY = '(?:api|access|secret|private|license|auth)[ _-]?key|secret|token';
/** "for the router is ", ": ", "=", or the line break between a title and its content. */
const GIVES = String.raw`["'*]{0,2}(?: (?:for|to|of|on|at) [^\n:=]{1,40}?)?(?:[ \t]{0,4}[:=：是は\n]| (is|was|ist|es|est):? )[\s*]{0,8}`;
const GIVEN = new RegExp(`(?:(${PASSWORD})|${KEY})(?=${GIVES}(\\S{4,200})([ \\t]+\\S)?)`, 'giu');
/** A variable, a placeholder, a link, a path or an address says where the secret is, and not what. */
const POINTER = /^(?:[$<{*~/]|\[\[|\w+:\/\/|[A-Z]+(?:_[A-Z]+)+$|(?:1password|process\.env)\b)/i;
const DESCRIPTION =
  /^(?:required|optional|needed|unknown|unchanged|changed|expired|reset|secret|weak|strong|none|empty)$/i;
/** "The password is expiring" says what happens to it. */
const PARTICIPLE = /^[a-z]{2,}(?:ing|ed)$/;
const KEY_LETTERS = 12;

function isValue([, password, verb, written = '', more]: RegExpMatchArray): boolean {
  const value = written.replace(/^["'`“]|["'`”.,;)}]+$/g, '');
  if (POINTER.test(value) || DESCRIPTION.test(value)) return false;
  if (verb && PARTICIPLE.test(written.replace(/[.,;!?]$/, ''))) return false;
  const isOdd = /[\d!@#%^&*+]|\p{Ll}\p{Lu}/u.test(value);
  if (!password) return value.length >= KEY_LETTERS && isOdd;
  // "The password is swordfish", but not "the password is kept in the safe".
  const isAlone = !more || /^["'`“]|[.,;]$/.test(written);
  return isOdd || (isAlone && /^[ -~]+$/.test(value));
}

/** Each as its text and the index where it is named or begins. */
function secretsIn(text: string): [string, number][] {
  const shaped = SHAPES.flatMap((shape) => [
    ...text.matchAll(new RegExp(`${shape.source}\\S{0,200}`, `g${shape.flags}`)),
  ]);
  const given = [...text.matchAll(GIVEN)].filter(isValue);
  return [...shaped, ...given].map((match) => [match[3] ?? match[0], match.index]);
}

/** A guard against accidents. It goes by form, so it can miss a secret and refuse an innocent text. */
export function looksSecret(text: string): boolean {
  return secretsIn(text).length > 0;
}

/** The number of a line that holds a secret which `before` did not. */
export function lineOfNewSecret(text: string, before = ''): number | undefined {
  const known = new Set(secretsIn(before).map(([secret]) => secret));
  const index = secretsIn(text).find(([secret]) => !known.has(secret))?.[1];
  return index === undefined ? undefined : text.slice(0, index).split('\n').length;
}
