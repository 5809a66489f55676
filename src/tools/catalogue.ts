import type { ClientTool } from '../formats/format.js';
import type { Call, Message } from '../messages/message.js';
import { termsOf } from '../search/terms.js';
import { WordIndex } from '../search/word-index.js';
import { eachPaced } from '../support/pace.js';
import { type Counter, OVERHEAD } from '../tokens/counter.js';
import { head, shorten } from '../tokens/cut.js';

/** A client's tools, ready to be searched. They are known by their places in its list. */
export interface Catalogue {
  readonly tools: readonly ClientTool[];
  /** By name. A function in a namespace has the namespace's place. */
  readonly places: ReadonlyMap<string, number>;
  /** What each adds to a prompt. */
  readonly costs: readonly number[];
  /** The MCP server that each one's name begins with, or ''. */
  readonly servers: readonly string[];
  readonly words: WordIndex;
}

/** A description says what the tool is for at its start, and goes on to rules for its use. */
const READ_CHARACTERS = { description: 600, parameters: 400 } as const;
/** How many times the words of a name count. */
const NAME_WEIGHT = 3;
const SERVER = /^.+__/;

/** The names by which the model, the client or a setting may mean a tool. */
export const namesOf = ({ name, members }: ClientTool): string[] => [name, ...members.map((member) => member.name)];

export const placesOf = ({ places }: Catalogue, names: Iterable<string>): number[] => [
  ...new Set([...names].flatMap((name) => places.get(name) ?? [])),
];

/** The name that the tool of a call has in the client's list. */
export const toolNameOf = ({ name, namespace = name }: Call): string => namespace;

/** The tools that `messages` call, newest first. */
export function calledIn(catalogue: Catalogue, messages: readonly (Message | undefined)[]): number[] {
  return placesOf(catalogue, messages.flatMap((message) => message?.calls.map(toolNameOf) ?? []).reverse());
}

/** What a tool is for, in a few sentences. */
export function purposeOf(tool: ClientTool): string {
  const { description = '' } = tool;
  return `${namesOf(tool)
    .join(', ')
    .replace(/[_.-]+/g, ' ')}: ${description.slice(0, READ_CHARACTERS.description)}`;
}

function searchTextOf(tool: ClientTool): string {
  const properties = Object.entries(Object(Object(tool.parameters).properties));
  const parameters = properties.map(([name, schema]) => `${name} ${Object(schema).description ?? ''}`).join(' ');
  return `${`${tool.name} `.repeat(NAME_WEIGHT - 1)}${purposeOf(tool)} ${parameters.slice(0, READ_CHARACTERS.parameters)}`;
}

function* termsOfEach(tools: readonly ClientTool[]): Generator<number[]> {
  for (const tool of tools) yield termsOf(searchTextOf(tool));
}

export async function catalogueOf(tools: readonly ClientTool[], counter: Counter): Promise<Catalogue> {
  const costs: number[] = [];
  await eachPaced(tools, ({ shown }) => costs.push(shown === '' ? 0 : counter.tools(shown) - OVERHEAD.tools + 1));
  const places = new Map([
    ...tools.flatMap(({ members }, place) => members.map(({ name }) => [name, place] as const)),
    ...tools.map(({ name }, place) => [name, place] as const),
  ]);
  const servers = tools.map(({ name }) => SERVER.exec(name)?.[0] ?? '');
  return { tools, places, costs, servers, words: await new WordIndex().with(termsOfEach(tools)) };
}

/** The names of the means to run, read, change and make files. Any other word, as in `read_ticket`, names a subject. */
const MEANS = [
  /^(?:run|exec|execute)?(?:bash|(?:power)?shell|terminal|(?:shell|terminal)?(?:command|cmd))$/,
  /^(?:read|view)(?:(?:text)?files?)?$/,
  /^(?:(?:str|search)?replace(?:editor|basededittool)?|edit|(?:apply)?patch|applydiff)(?:(?:in)?files?)?$/,
  /^(?:write|(?:write|create)(?:to|new)?file)$/,
];

/** The tools without which an agent can do no work: one for each means, and the client's own before an MCP server's. */
export function meansOfWork({ tools, servers }: Catalogue): number[] {
  const names = tools.map(({ name }) => name.replace(SERVER, '').toLowerCase().replace(/[_-]/g, ''));
  return MEANS.flatMap((means) => {
    const places = names.flatMap((name, place) => (means.test(name) ? place : []));
    return places.find((place) => servers[place] === '') ?? places[0] ?? [];
  });
}

/** Clients put an MCP server's name before those of its tools, and end it in one of these ways. */
const FAMILY = [SERVER, /^[^.]+\./, /^[^_-]+[_-]/];

/** The start that a name shares with those of related tools, or ''. */
function familyOf(name: string): string {
  return FAMILY.map((pattern) => pattern.exec(name)?.[0]).find(Boolean) ?? '';
}

/**
 * All names within `tokens`. Each is written out if there is room, since a model copies a name more surely than
 * it puts one together. Else a family's start is written once, and at last only the families are named.
 */
export function listNames(names: readonly string[], tokens: number, counter: Counter): string {
  const fits = (text: string): boolean =>
    text.length <= 8 * tokens ? counter.recurring(text) <= tokens : head(text, tokens, counter) === text;
  const whole = names.join(' ');
  if (fits(whole)) return whole;
  const families = new Map<string, string[]>();
  for (const name of names) {
    const family = familyOf(name);
    if (!families.get(family)?.push(name)) families.set(family, [name]);
  }
  const listed = (largest: number): string =>
    Array.from(families, ([family, members]) => {
      if (members.length === 1 || (family === '' && members.length <= largest)) return members.join(' ');
      if (members.length > largest) return `${family}* (${members.length})`;
      return `${family}{${members.map((name) => name.slice(family.length)).join(' ')}}`;
    }).join(' ');
  const sizes = [...families.values()].map(({ length }) => length);
  for (let [largest, tried] = [names.length, -1]; largest > 1; largest = Math.floor(largest * 0.7)) {
    const written = sizes.filter((size) => size <= largest).length;
    const text = written === tried ? undefined : listed(largest);
    if (text !== undefined && fits(text)) return text;
    tried = written;
  }
  return shorten(listed(1), tokens, counter);
}
