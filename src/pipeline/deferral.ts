/** Which of a client's tools are sent, where all of them would crowd the window. */

import { type Budget, budgetFor } from '../compaction/budget.js';
import { type Plan, WindowTooSmall } from '../compaction/plan.js';
import type { Wording } from '../config/wording.js';
import type { ClientTool } from '../formats/format.js';
import type { Conversation } from '../messages/conversation.js';
import type { Call } from '../messages/message.js';
import type { Offer } from '../session/usage.js';
import { correctionOf } from '../tokens/correction.js';
import { OVERHEAD } from '../tokens/counter.js';
import { head } from '../tokens/cut.js';
import { type Catalogue, calledIn, listNames, namesOf, placesOf, toolNameOf } from '../tools/catalogue.js';
import { answerLoad, fitsSchema, LOAD_TOOL, loadToolSchema } from '../tools/load.js';
import { chooseOffer, costOf, filled, inOrderOf, MOST_SHARE, thinned, withMeans } from '../tools/offer.js';
import type { RequestContext } from './context.js';
import type { ModelLimits } from './limits.js';
import { type OwnTool, takesOwnTool } from './own-tools.js';
import { alwaysOffered, instructedIn, offerInputOf } from './tool-needs.js';
import { catalogueFor, lastOffer, offerFor } from './tool-state.js';

/** The client's tools of one prompt, where some are held back. */
export interface Deferral {
  readonly catalogue: Catalogue;
  /** The places of those that are sent, in their order, and what they cost. */
  readonly offered: readonly number[];
  readonly tokens: number;
  /** The names of the others, and all by which the model may call one of them. */
  readonly deferred: readonly string[];
  readonly held: ReadonlySet<string>;
  /** Undefined where the request or the server takes no tool of Pleat's. */
  readonly loader: OwnTool | undefined;
  /** For the chat's next request to go on from. */
  readonly offer: Offer;
}

/** Tools are deferred if they take more than these shares of the window, and of what instructions and reply leave of it. */
const CROWDED = { window: 1 / 3, ceiling: 2 / 3 } as const;
/** Shares of what the instructions leave for the list of names, at most and at least. */
const NAMES_SHARE = 0.5;
const LEAST_NAMES_SHARE = 0.02;
/** The tools that the kept history calls are added in steps of this share, since each step may fold some of those calls. */
const CALLED_SHARE = 0.125;

function loaderFor(
  context: RequestContext,
  catalogue: Catalogue,
  wording: Wording,
  room: number,
  namesTokens: number,
): OwnTool {
  const { request, counter, loadedTools } = context;
  const schemaWith = (names: string): string => request.format.writeTool(loadToolSchema(wording, names));
  const all = catalogue.tools.flatMap(({ name, isDeferrable }) => (isDeferrable ? name : []));
  const names = listNames(all, namesTokens, counter);
  // No template adds spaces within a string, so the names cost only their own tokens.
  const tokens = counter.tools(schemaWith('')) + counter.recurring(JSON.stringify(names));
  const answer: OwnTool['answer'] = async (json, most) => {
    const { places, text } = answerLoad(catalogue, json, alwaysOffered(context), MOST_SHARE * (room - tokens));
    for (const place of places) loadedTools.add(catalogue.tools[place]?.name ?? '');
    return { text: head(text, most, counter) };
  };
  return { name: LOAD_TOOL, schema: schemaWith(names), tokens, answer };
}

interface Crowding {
  /** What the instructions leave of the window. */
  readonly room: number;
  /** If not, an offer would soon hold most tools, and the server would read the prompt again for each that joins it. */
  readonly freesMuch: boolean;
}

/** Undefined where all tools are to be sent, come what may. */
function crowdingOf(context: RequestContext, limits: ModelLimits, conversation: Conversation): Crowding | undefined {
  const { request, profile, counter, tokensIn } = context;
  const { window, measured } = limits;
  if (profile.policy !== 'compact' || !profile.tools.defer || !window || request.toolList.length === 0)
    return undefined;
  const [tools, instructed] = [counter.tools(request.tools), instructedIn(conversation, counter)];
  const budgetWith = (fixed: number): Budget =>
    budgetFor({ window, outputLimit: request.outputLimit, fixed, correction: correctionOf(measured), profile });
  const bare = budgetWith(instructed);
  if (tokensIn <= budgetWith(instructed + tools).upper || tools <= CROWDED.window * bare.window) return undefined;
  return { room: bare.hardLimit - instructed, freesMuch: tools > CROWDED.ceiling * (bare.softLimit - instructed) };
}

function unlessTooSmall<T>(attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof WindowTooSmall) return undefined;
    throw error;
  }
}

interface Planned {
  readonly planned: Plan;
  readonly deferral: Deferral;
}

/** Adds the tools that the kept history calls, for as long as there is room for them at all. */
function withCalled(found: Planned, step: number, attempt: (places: readonly number[]) => Planned): Planned {
  const { catalogue, offered, tokens } = found.deferral;
  const called = calledIn(
    catalogue,
    found.planned.prompt.map(({ message }) => message),
  );
  const sent = new Set(offered);
  const missing = called.find((place) => !sent.has(place));
  if (missing === undefined) return found;
  const next = unlessTooSmall(() => attempt(filled(catalogue, [...offered, missing], called, tokens + step)));
  return next ? withCalled(next, step, attempt) : found;
}

export interface PlannedTools {
  readonly planned: Plan;
  readonly deferral?: Deferral | undefined;
}

/** Plans with the tools that are to be sent. `planWith` takes their cost, that of `load_tools` included. */
export async function planWithTools(
  context: RequestContext,
  limits: ModelLimits,
  conversation: Conversation,
  wording: Wording,
  planWith: (tools: number) => Plan,
): Promise<PlannedTools> {
  const { request, counter } = context;
  const withAll = (): Plan => planWith(counter.tools(request.tools));
  const crowding = crowdingOf(context, limits, conversation);
  if (!crowding) return { planned: withAll() };
  const { room, freesMuch } = crowding;
  const last = lastOffer(context, limits, conversation.transcript);
  // A reply of several choices cannot be asked for again. Any other takes one more tool beside the client's.
  const mayLoad = takesOwnTool(context, limits, LOAD_TOOL) && !(Number(request.fields.n) > 1);
  // A model that cannot load a tool goes without it only if it is told which to call, or there is no other way.
  const mayDefer = mayLoad || request.namedTools.length > 0;
  // A chat that has begun to defer goes on with it, since going back is a change too.
  const whole = mayDefer && (freesMuch || last) ? undefined : unlessTooSmall(withAll);
  if (whole) return { planned: whole };

  const catalogue = await catalogueFor(context);
  const loaderWith = (share: number): OwnTool | undefined =>
    mayLoad ? loaderFor(context, catalogue, wording, room, share * room) : undefined;
  const loader = loaderWith(NAMES_SHARE);
  const offer = offerFor(context, limits, conversation.transcript);
  const input = await offerInputOf(context, catalogue, conversation, {
    previous: placesOf(catalogue, last?.names ?? []),
    isNewTurn: last?.turn !== offer.turn,
    room: room - (loader?.tokens ?? 0),
  });
  const attempt = (loader: OwnTool | undefined, places: readonly number[]): Planned => {
    const offered = inOrderOf(input.previous, places);
    const tokens = OVERHEAD.tools + costOf(catalogue, offered);
    const names = offered.map((place) => catalogue.tools[place]?.name ?? '');
    const [sent, callable] = [
      new Set(offered),
      new Set(offered.flatMap((place) => namesOf(catalogue.tools[place] as ClientTool))),
    ];
    const others = catalogue.tools.filter((_, place) => !sent.has(place));
    const deferred = others.map(({ name }) => name);
    const held = new Set(others.flatMap(namesOf).filter((name) => !callable.has(name)));
    const deferral = { catalogue, offered, tokens, deferred, held, loader, offer: { ...offer, names } };
    return { planned: planWith(tokens + (loader?.tokens ?? 0)), deferral };
  };

  const chosen = chooseOffer(input);
  const usual = unlessTooSmall(() => attempt(loader, chosen));
  const fewer = !usual || usual.planned.checkpoint ? thinned(input, chosen) : undefined;
  // Before anyone is refused, the likely tools give way, then the means of work, and then the list of names.
  const found =
    (fewer && unlessTooSmall(() => attempt(loader, fewer))) ??
    usual ??
    unlessTooSmall(() => attempt(loader, withMeans(catalogue, alwaysOffered(context), room))) ??
    unlessTooSmall(() => attempt(loader, alwaysOffered(context))) ??
    attempt(loaderWith(LEAST_NAMES_SHARE), alwaysOffered(context));
  if (found.deferral.deferred.length === 0) return { planned: withAll() };
  return withCalled(found, CALLED_SHARE * room, (places) => attempt(found.deferral.loader, places));
}

/** Whether this is a call of a deferred tool with arguments that the client would refuse. */
export function isBadGuess({ catalogue, held }: Deferral, call: Call): boolean {
  const name = toolNameOf(call);
  const tool = catalogue.tools[catalogue.places.get(name) ?? -1];
  if (!tool || !held.has(name)) return false;
  // A client refuses a call into a namespace that does not name it.
  const called = (call.namespace ? tool.members : [tool]).find((spec) => spec.name === call.name);
  return !called || !fitsSchema(called, call.arguments);
}

/** The names of the deferred tools. A call of one must be whole before it is known whether the client gets it. */
export function heldNames(deferral: Deferral | undefined): string[] {
  return deferral?.loader ? [...deferral.held] : [];
}

/** The tools that are held back, and what they would cost. */
export function deferredOf({ catalogue, deferred }: Deferral): { names: string[]; tokens: number } {
  return { names: [...deferred], tokens: costOf(catalogue, placesOf(catalogue, deferred)) };
}
