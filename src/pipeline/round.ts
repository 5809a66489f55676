import type { Repair, WireFormat, WrittenFields } from '../formats/format.js';
import { withCacheMark, withFound } from '../formats/tools.js';
import { fingerprint } from '../messages/fingerprint.js';
import { unspokenTokens } from '../messages/message.js';
import { isUnchanged, type PromptMessage } from '../messages/prompt-message.js';
import { asItCame } from '../messages/text-calls.js';
import { sum } from '../support/numbers.js';
import { corrected, type Measurement } from '../tokens/correction.js';
import type { ClientHeaders } from '../upstream/headers.js';
import { SERVERS } from '../upstream/servers.js';
import type { RequestContext } from './context.js';
import type { OwnMessage, OwnTool } from './own-tools.js';
import type { PreparedPrompt } from './prompt.js';

interface Contents {
  readonly prepared: PreparedPrompt;
  /** The calls of Pleat's own tools so far, with their results. */
  readonly ownMessages: readonly OwnMessage[];
  readonly tools: readonly OwnTool[];
  /** All of it, in Pleat's count. */
  readonly tokens: number;
}

/** One request to the model. */
export interface Round extends Contents, WrittenFields {
  readonly body: Buffer | string;
  /** In place of the client's. */
  readonly headers?: ClientHeaders;
  readonly repairs?: readonly Repair[];
}

export function ownToolsOf({ deferral, tools }: PreparedPrompt): OwnTool[] {
  return [...(deferral?.loader ? [deferral.loader] : []), ...tools];
}

/** If not all fits, Pleat's tools are left out first, and then their calls and results. */
function contentsOf(
  { counter }: RequestContext,
  prepared: PreparedPrompt,
  ownMessages: readonly OwnMessage[],
  isLast: boolean,
): Contents {
  const { budget, credit } = prepared.plan;
  const spent = sum(ownMessages, (message) => counter.message(message));
  const fits = (tokens: number): boolean => ownMessages.length === 0 || tokens + spent - credit <= budget.hardLimit;
  const offered = ownToolsOf(prepared);
  const withoutTools = prepared.tokens - sum(offered, ({ tokens }) => tokens);
  if (!isLast && fits(prepared.tokens))
    return { prepared, ownMessages, tools: offered, tokens: prepared.tokens + spent };
  if (fits(withoutTools)) return { prepared, ownMessages, tools: [], tokens: withoutTools + spent };
  return { prepared, ownMessages: [], tools: [], tokens: withoutTools };
}

/** `load_tools` stands first, since it never changes. Undefined leaves the client's list as it is. */
export function schemasOf(
  { request }: RequestContext,
  { prepared: { deferral, foundTools }, tools }: Contents,
): string[] | undefined {
  if (!deferral && tools.length + foundTools.length === 0) return undefined;
  const offered = deferral?.offered.flatMap((place) => deferral.catalogue.tools[place] ?? []) ?? request.toolList;
  const ofClient = withFound(
    offered.map(({ json }) => json),
    foundTools,
  );
  const own = (isLoader: boolean): string[] =>
    tools.flatMap((tool) => ((tool === deferral?.loader) === isLoader ? tool.schema : []));
  const steady = deferral ? withCacheMark([...own(true), ...ofClient], request.toolList) : ofClient;
  const schemas = [...steady, ...own(false)];
  // Servers refuse an empty list, so a loader that is no longer answered stays where it is the only tool.
  return schemas.length === 0 && deferral?.loader ? [deferral.loader.schema] : schemas;
}

/** What the window has left for the reply, in the server's count. */
export function roomForReply({ prepared: { plan, limits, correction }, tokens }: Contents): number {
  if (limits.window === undefined) return Number.POSITIVE_INFINITY;
  const free = plan.budget.window - (tokens - plan.credit);
  return Math.max(1, Math.floor(Math.max(free - plan.budget.margin, free / 2) * correction.scale));
}

/** A stub is the same object until the next fold, and writing it reads the whole result that it stands for. */
const knownJson = new WeakMap<PromptMessage, string>();

export function jsonOf(sent: PromptMessage, format: WireFormat): string {
  if (sent.message && isUnchanged(sent)) return format.writeMessage(sent);
  const json = knownJson.get(sent) ?? format.writeMessage(asItCame(sent));
  knownJson.set(sent, json);
  return json;
}

export function messagesOf({ request }: RequestContext, { prepared, ownMessages }: Contents): string[] {
  return [...prepared.prompt.map((sent) => jsonOf(sent, request.format)), ...ownMessages.map(({ json }) => json)];
}

/** Its body is the client's very bytes if nothing needs to change. `isLast` withdraws Pleat's tools. */
export function roundOf(
  context: RequestContext,
  prepared: PreparedPrompt,
  ownMessages: readonly OwnMessage[],
  isLast: boolean,
): Round {
  const [{ request, info }, { prompt }] = [context, prepared];
  const contents = contentsOf(context, prepared, ownMessages, isLast);
  const outputLimit = roomForReply(contents);
  const isSame =
    !prepared.deferral &&
    contents.tools.length + contents.ownMessages.length + prepared.foundTools.length === 0 &&
    (request.outputLimit ?? 0) <= outputLimit &&
    prompt.length === request.messages.length &&
    prompt.every((sent, index) => isUnchanged(sent) && sent.message?.id === request.messages[index]?.id);
  if (isSame || request.untouchable) return { ...contents, tools: [], fields: request.fields, body: request.bytes };

  const { format } = request;
  const tools = schemasOf(context, contents);
  const written = format.writeFields(request, { tools, outputLimit, server: SERVERS[info.kind] });
  return { ...contents, ...written, body: format.writeBody(written.fields, messagesOf(context, contents)) };
}

/** A round's prompt with the server's count of it, or else with the count that Pleat expects. */
export function measure(
  { request, counter }: RequestContext,
  { prepared, tokens }: Round,
  reported?: number,
): Measurement {
  const { plan, transcript, correction } = prepared;
  const unsure = sum(plan.prompt, ({ message, tokens }) =>
    Math.min(tokens, message ? unspokenTokens(message, counter) : 0),
  );
  return {
    model: request.model,
    reported: reported ?? corrected(tokens - plan.credit, correction),
    tokens,
    passing: tokens - plan.tokens + unsure,
    fixed: plan.fixed,
    layout: plan.layoutId,
    length: transcript.length,
    fingerprint: fingerprint(transcript, { from: 0, to: transcript.length }),
  };
}

/** '' if nothing is left of the message. */
export const withRepairs = (json: string, repairs: readonly Repair[]): string =>
  repairs.reduce((left, repair) => left && (repair.message?.(left) ?? left), json);

/** The round as the server takes it, after it has refused the conversation. */
export function repaired(context: RequestContext, round: Round, repairs: readonly Repair[]): Round {
  if (repairs.length === 0) return round;
  const { format } = context.request;
  let { fields, headers = context.caller.headers } = round;
  for (const repair of repairs) {
    [fields, headers] = [repair.fields?.(fields) ?? fields, repair.headers?.(headers) ?? headers];
  }
  const messages = messagesOf(context, round).flatMap((json) => withRepairs(json, repairs) || []);
  return { ...round, fields, headers, repairs, body: format.writeBody(fields, messages) };
}
