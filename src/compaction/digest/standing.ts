import type { Instruction } from './instructions.js';
import type { Clause, Statement } from './statements.js';
import type { Entry } from './work.js';

export type Rule = Entry & Instruction;
export type Said = Entry & Statement & { readonly speaker: string };
type Standing = Said & Instruction;

/** A later sentence is compared with no more than the newest so many instructions. */
const MOST_COMPARED = 200;

const shared = <T>(a: readonly T[], b: readonly T[]): number => a.filter((item) => b.includes(item)).length;
const objectsOf = ({ clauses }: Statement): number[] => clauses.flatMap(({ objects }) => objects);

const keyOf = ({ speaker, text }: Said): string => `${speaker}\n${text.toLowerCase()}`;

/** In a group, nobody takes back what another asked for. */
const mayEnd = (later: Said, rule: Said): boolean =>
  rule.at < later.at && (rule.speaker === later.speaker || rule.speaker === '' || later.speaker === '');

/** Whether `later` says the opposite of `earlier` and little else. "No tabs in YAML files" only narrows "Use tabs". */
function reverses(later: Clause, earlier: Clause): boolean {
  const common = shared(later.objects, earlier.objects);
  if (common === 0) return false;
  const own = later.objects.length - common - shared(later.roots, earlier.verbs);
  const addsLittle = own < common;
  if (later.stance === 'undo') return addsLittle || common > earlier.objects.length / 2;
  if (later.stance === 'allow') return earlier.stance === 'against' && addsLittle;
  return later.stance !== undefined && later.stance !== earlier.stance && addsLittle;
}

/** Whether `later` gives another value to what `earlier` set. Bans never do: they add up. */
function replaces(later: Clause, earlier: Clause, { marksChange }: Statement): boolean {
  if (later.stance !== 'for' || earlier.stance !== 'for') return false;
  if (later.setting || earlier.setting) return later.setting === earlier.setting;
  const kept = shared(later.objects, earlier.objects);
  const differsInOneWord = later.objects.length === kept + 1 && earlier.objects.length === kept + 1;
  const isSameOrder = shared(later.verbs, earlier.verbs) > 0 || later.verbs.length + earlier.verbs.length === 0;
  return differsInOneWord && isSameOrder && marksChange && kept > 0;
}

/** How much of an instruction a later sentence ends. */
function effectOn(rule: Standing, later: Statement): 'all' | 'part' | 'none' {
  const ended = rule.clauses.flatMap((earlier) =>
    later.clauses.flatMap((clause) => {
      if (replaces(clause, earlier, later)) return earlier.objects;
      return reverses(clause, earlier) ? earlier.objects.filter((term) => clause.objects.includes(term)) : [];
    }),
  );
  if (ended.length === 0) return 'none';
  const isUndone = later.clauses.some(({ stance }) => stance === 'undo') && rule.clauses.length === 1;
  return isUndone || shared(objectsOf(rule), ended) > objectsOf(rule).length / 2 ? 'all' : 'part';
}

/** "Forget that rule" and "Use spaces instead" name no instruction, so they mean the last one that they can. */
function meantWithoutName(rules: readonly Standing[], later: Said): readonly Standing[] {
  if (later.undoes === 'all') return rules;
  const last = rules.at(-1);
  // With another turn between them, a passing remark is about that turn.
  if (!last || (later.at - last.at > 2 && !later.certainty)) return [];
  if (later.undoes) return [last];
  const [earlier, ...others] = last.clauses;
  if (earlier?.stance !== 'for' || earlier.setting || others.length > 0 || !later.corrects) return [];
  const isAlike = ({ stance, verbs, objects, setting }: Clause): boolean =>
    stance === 'for' &&
    !setting &&
    shared(verbs, earlier.verbs) > 0 &&
    objects.length === earlier.objects.length &&
    shared(objects, earlier.objects) < objects.length;
  return later.clauses.some(isAlike) ? [last] : [];
}

/**
 * Which instructions hold after all that the user said, oldest first, and which have ended. One that is given again
 * counts where it was given last. A sentence that ends only a part of one is kept after it, so that nothing is lost.
 */
export function standingAfter(statements: readonly Said[]): { standing: Rule[]; ended: Rule[] } {
  const standing = new Map<string, Standing>();
  const ended: Rule[] = [];
  for (const said of statements) {
    const key = keyOf(said);
    standing.delete(key);
    const rules = [...standing.values()].slice(-MOST_COMPARED).filter((rule) => mayEnd(said, rule));
    const effects = rules.map((rule) => effectOn(rule, said));
    const narrowed = rules.filter((_, index) => effects[index] === 'part');
    const named = rules.filter((_, index) => effects[index] === 'all');
    const over = named.length + narrowed.length > 0 ? named : meantWithoutName(rules, said);
    for (const rule of over) standing.delete(keyOf(rule));
    ended.push(...over);
    // What takes an instruction's place is as sure as that was, however it is worded.
    const heir = narrowed[0] ?? (said.orders ? over[0] : undefined);
    const certainty = heir?.certainty ?? said.certainty;
    if (certainty) standing.set(key, { ...said, certainty });
  }
  return { standing: [...standing.values()], ended };
}
