import { stemmer } from 'stemmer';

/** Forms that no rule about endings joins: "what did I buy?" must find "I bought". The first of each is the base. */
const IRREGULAR = `become became|begin began begun|break broke broken|bring brought|build built|buy bought|catch caught
|child children kid kids|choose chose chosen|come came|draw drew drawn|drink drank drunk|drive drove driven|eat ate eaten
|fall fell fallen|feed fed|feel felt|fight fought|find found|fly flew flown|foot feet|forget forgot forgotten
|freeze froze frozen|give gave given|go goes went gone|grow grew grown|hear heard|hide hid hidden|hold held|keep kept|know knew known
|lead led|leave left|lend lent|lose lost|make made|man men|mean meant|meet met|mouse mice|pay paid|ride rode ridden
|run ran|see saw seen|seek sought|sell sold|send sent|shoot shot|sing sang sung|sit sat|sleep slept|speak spoke spoken
|spend spent|stand stood|steal stole stolen|swim swam swum|take took taken|teach taught|think thought|throw threw thrown
|tooth teeth|understand understood|wake woke woken|wear wore worn|win won|woman women|write wrote written`;

const BASES = new Map(
  IRREGULAR.split('|').flatMap((group) => {
    const [base = '', ...forms] = group.trim().split(' ');
    return forms.map((form) => [form, base]);
  }),
);

/** British spellings, and their American ones. A word that is changed in error is changed alike everywhere. */
const SPELLINGS = [
  [/(?<=.{3})our(?=(?:ite|able|ful|hood|ed|ing)?s?$)/, 'or'],
  [/(?<=.{4}[iy])s(?=(?:e[ds]?|ing|ations?)$)/, 'z'],
  [/(?<=.{2}[bt])re(?=s?$)/, 'er'],
  [/^grey(?=s?$)/, 'gray'],
] as const;

/** What the forms of a lower-case word have in common. Words of other languages mostly pass unchanged. */
export function stem(word: string): string {
  return stemmer(SPELLINGS.reduce((form, [from, to]) => form.replace(from, to), BASES.get(word) ?? word));
}
