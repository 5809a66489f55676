import { type Wording, wordingFor } from '../config/wording.js';
import { type Breakdown, breakdownOf } from '../context/breakdown.js';
import { BOUNDLESS } from '../context/budget.js';
import { hides } from '../context/gauge.js';
import { type Plan, type PlanInput, plan } from '../context/plan.js';
import { withText } from '../context/render.js';
import { outputLimit } from '../openai/request.js';
import { marksIn, usableChapters } from '../session/session.js';
import type { Additions } from '../session/usage.js';
import type { Chapter } from '../summary/chapter.js';
import { prepareDigest } from '../summary/digest/index.js';
import { sum } from '../support/numbers.js';
import { type Correction, correctionOf } from '../tokens/correction.js';
import { OVERHEAD } from '../tokens/counter.js';
import type { Conversation } from '../transcript/conversation.js';
import type { Message } from '../transcript/message.js';
import { outlineOf } from '../transcript/outline.js';
import type { Shown } from '../transcript/shown.js';
import { earlierAdditions, findMemories, findRecalled, pushesRecall, turnOf } from './additions.js';
import type { Chat } from './chat.js';
import { goesOnFrom } from './counts.js';
import { HistorySearch } from './history-search.js';
import { memoryTool, type OwnTool, recallTool } from './own-tools.js';
import type { Terms } from './terms.js';

/** A plan, with all that Pleat adds to it. */
export interface Fitted {
  readonly terms: Terms;
  readonly correction: Correction;
  readonly transcript: readonly Message[];
  readonly search: HistorySearch;
  readonly plan: Plan;
  readonly prompt: readonly Shown[];
  readonly tools: readonly OwnTool[];
  readonly additions: Additions;
  /** The request as it came, and as it goes. */
  readonly tokensIn: number;
  readonly tokens: number;
  readonly breakdown: Breakdown;
}

function planInput(chat: Chat, terms: Terms, conversation: Conversation, wording: Wording, rules: string): PlanInput {
  const { request, profile, counter, seat } = chat;
  const { transcript } = conversation;
  const { window, measured } = terms;
  let chapters: Chapter[] | undefined;
  const stateful = {
    checkpoints: seat.session.checkpoints,
    marks: marksIn(seat.session, transcript),
    chapters: (): Chapter[] => (chapters ??= usableChapters(seat.session, transcript)),
  };
  return {
    ...(profile.policy === 'off' || profile.policy === 'truncate' ? {} : stateful),
    conversation,
    tools: counter.tools(request.tools),
    window,
    maxBytes: terms.maxBytes,
    outputLimit: outputLimit(request),
    profile,
    counter,
    wording,
    rules,
    correction: correctionOf(measured),
    measured: measured && goesOnFrom(transcript, measured) ? measured : undefined,
  };
}

async function fitConversation(chat: Chat, terms: Terms, conversation: Conversation): Promise<Fitted> {
  const { services, profile, counter, tokensIn } = chat;
  const { transcript } = conversation;
  const wording = wordingFor(profile.prompts, terms.window);
  const rules = await services.rules.textFor(profile, wording);
  const input = planInput(chat, terms, conversation, wording, rules);
  if (profile.policy === 'compact' && tokensIn > (terms.window ?? BOUNDLESS)) await prepareDigest(transcript);

  const search = new HistorySearch(chat, transcript);
  const turn = turnOf(chat, transcript, outlineOf(transcript).turns.at(-1) ?? -1, wording);
  const earlier = earlierAdditions(chat, turn);
  const memories = earlier?.memories ?? (await findMemories(chat, turn, terms.window ?? BOUNDLESS));
  const [saving, recalling] = [memoryTool(chat, terms, wording), recallTool(chat, terms, wording, search)];
  const textCost = (text = ''): number => (text === '' ? 0 : counter.recurring(text) + OVERHEAD.joint);
  const toolCost = (tool: OwnTool | undefined): number => counter.tools(tool?.schema ?? '');
  const planned = plan({
    ...input,
    reserve: {
      always: toolCost(saving) + textCost(memories) + textCost(earlier?.recalled),
      onceHidden: toolCost(recalling),
      forRecall: !earlier && pushesRecall(chat),
    },
  });

  // The plan left room for these, unless what must go word for word took it.
  const { budget, credit, layout } = planned;
  let tokens = planned.tokens;
  const fits = (cost: number): boolean => {
    const isFitting = tokens - credit + cost <= budget.brim;
    if (isFitting) tokens += cost;
    return isFitting;
  };
  const fitting = (text: string): string => (fits(textCost(text)) ? text : '');
  const tools = [saving ?? [], (hides(layout) && recalling) || []].flat().filter((tool) => fits(toolCost(tool)));
  const remembered = fitting(memories);
  const room = hides(layout) ? Math.min(budget.recall, budget.ceiling + credit - tokens - OVERHEAD.joint) : 0;
  const recalled = fitting(earlier?.recalled ?? (await findRecalled(chat, turn, planned, search, room)));

  const withAdditions = (shown: Shown): Shown =>
    [remembered, recalled].reduce((host, text) => withText(host, 'before', text, counter), shown);
  const extras = {
    rules: textCost(rules),
    clientTools: input.tools,
    ownTools: sum(tools, toolCost),
    memories: textCost(remembered),
    recalled: textCost(recalled),
  };
  return {
    terms,
    correction: correctionOf(terms.measured),
    transcript,
    search,
    plan: planned,
    prompt: planned.prompt.map((shown) => (shown.index === turn.latest ? withAdditions(shown) : shown)),
    tools,
    additions: { turn: turn.id, recalled, memories: remembered },
    tokensIn,
    tokens,
    breakdown: breakdownOf(planned, extras, counter),
  };
}

/** What to send under these terms. It reads, but stores nothing. */
export async function fit(chat: Chat, terms: Terms): Promise<Fitted> {
  const { sent, whole, seat, profile } = chat;
  if (whole === sent || profile.policy !== 'compact') return fitConversation(chat, terms, sent);
  // Until something is folded, a client that drops its oldest messages gets exactly what it asks for.
  const hasFolded = seat.session.checkpoints.length > 0 || seat.session.marks.length > 0;
  const asSent = hasFolded ? undefined : await fitConversation(chat, terms, sent);
  return asSent && !hides(asSent.plan.layout) ? asSent : fitConversation(chat, terms, whole);
}
