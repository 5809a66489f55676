import { ends, sentencesOf } from '../compaction/digest/text.js';
import { bm25, phraseOf, type Scores, weighTerms } from '../search/bm25.js';
import type { Catalogue } from './catalogue.js';

/** What tells which tools will be needed. */
export interface Evidence {
  /** The latest request, or what the model searches for. */
  readonly request: string;
  /** The model's latest words, and the instructions, which name the tools that they expect it to use. */
  readonly remark?: string;
  readonly instructions?: string;
  /** The places of the tools that were called or loaded, newest first. */
  readonly used?: readonly number[];
  /** For each tool, how near it is to the request in meaning: 0 for one like most, about 1 for a plain match. */
  readonly meaning?: Scores | undefined;
}

export const T = {
  clause: 0.6,
  remark: 0.3,
  named: 0.15,
  near: 0.5,
  reach: 6,
  used: 0.5,
  thrift: 0.3,
  like: 0,
  start: 0.4,
  step: 0.15,
  most: 0.55,
  meaning: 1,
};
const MOST_CLAUSES = 12;
const MOST_USED = 3;
/** A request names things, and tools are described by the kinds of thing that they take. */
const KINDS: readonly (readonly [RegExp, string])[] = [
  [/\bhttps?:\/\/|\bwww\.|\blocalhost\b/, 'open url page'],
  [/(?<![\w/:.])(?:~?\/[\w.-]+\/[\w.-]|[\w-]+\.(?!com|org|net)[a-z]{1,4}\b)/, 'read write edit file'],
];

/** Scores from 0 to 1. Words that say little give little, even to the tool that matches them best. */
function matching({ words }: Catalogue, text: string): Scores {
  const scores = bm25(words, weighTerms(words, [phraseOf(text)]));
  const top = scores.reduce((most, score) => Math.max(most, score), Math.log(words.size + 1));
  return scores.map((score) => score / top);
}

/** A request with several steps needs tools for each, and not many for the one with the most words. */
function clausesOf(request: string): string[] {
  const clauses = request
    .split('\n')
    .flatMap(sentencesOf)
    .flatMap((sentence) => sentence.split(/[,;:] | (?:and|then) |[，；]/));
  const kinds = KINDS.flatMap(([pattern, words]) => (pattern.test(request) ? words : []));
  const half = MOST_CLAUSES / 2;
  return [...clauses.filter((_, place) => place < half || place >= clauses.length - half), ...kinds];
}

/** Clients list their tools server by server, so those that work together stand near each other. */
function nearby(scores: readonly number[], place: number): number {
  let [total, weights] = [0, 0];
  for (let at = Math.max(0, place - 2 * T.reach); at <= Math.min(scores.length - 1, place + 2 * T.reach); at++) {
    const weight = Math.exp(-Math.abs(at - place) / T.reach);
    total += weight * (scores[at] ?? 0);
    weights += weight;
  }
  return total / weights;
}

/** How well each tool's own words and meaning match the request. */
export function matches(catalogue: Catalogue, { request, meaning }: Evidence): number[] {
  const text = ends(request, 1500, 1500);
  const [whole, clauses] = [matching(catalogue, text), clausesOf(text).map((clause) => matching(catalogue, clause))];
  const bestClause = (place: number): number => Math.max(0, ...clauses.map((scores) => scores[place] ?? 0));
  return Array.from(
    whole,
    (score, place) => score + T.clause * bestClause(place) ** 2 + T.meaning * (meaning?.[place] ?? 0),
  );
}

/** The places of all tools, the likeliest for their cost first. */
export function rankTools(catalogue: Catalogue, evidence: Evidence): number[] {
  const { remark = '', instructions = '', used = [] } = evidence;
  const remarked = matching(catalogue, ends(remark, 0, 600));
  const named = new Set(instructions.toLowerCase().match(/[\w-]+/g));
  const own = matches(catalogue, evidence).map((score, place) => {
    const isNamed = named.has(catalogue.tools[place]?.name.toLowerCase() ?? '');
    return score + T.remark * (remarked[place] ?? 0) + T.named * Number(isNamed);
  });
  const recent = used.slice(0, MOST_USED);
  const strong = own.map((score) => score ** 2);
  const worth = own.map((score, place) => {
    const beside = Math.max(0, ...recent.map((at, age) => Math.exp(-Math.abs(at - place) / T.reach - age / 4)));
    const likelihood = 0.01 + score + T.near * Math.sqrt(nearby(strong, place)) + T.used * beside;
    return likelihood / (catalogue.costs[place] ?? 1) ** T.thrift;
  });
  return [...worth.keys()].sort((a, b) => (worth[b] ?? 0) - (worth[a] ?? 0));
}
