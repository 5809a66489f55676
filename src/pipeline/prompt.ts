import { type Breakdown, breakdownOf } from '../compaction/breakdown.js';
import { UNKNOWN_WINDOW } from '../compaction/budget.js';
import { prepareDigest } from '../compaction/digest/index.js';
import { type Plan, plan } from '../compaction/plan.js';
import { withText } from '../compaction/render.js';
import { hides } from '../compaction/state.js';
import { pushesRecall } from '../config/profile.js';
import { wordingFor } from '../config/wording.js';
import type { Conversation } from '../messages/conversation.js';
import type { Message } from '../messages/message.js';
import { outlineOf } from '../messages/outline.js';
import type { PromptMessage } from '../messages/prompt-message.js';
import { planInputOf } from '../session/session.js';
import type { Additions } from '../session/usage.js';
import { sum } from '../support/numbers.js';
import { type Correction, correctionOf } from '../tokens/correction.js';
import { OVERHEAD } from '../tokens/counter.js';
import { earlierAdditions, findMemories, findRecalled, turnOf } from './additions.js';
import type { Chat } from './chat.js';
import type { ModelLimits } from './limits.js';
import { memoryTool, type OwnTool, recallTool } from './own-tools.js';
import { HistorySearch } from './search.js';

/** A plan, with all that Pleat adds to it. */
export interface PreparedPrompt {
  readonly limits: ModelLimits;
  readonly correction: Correction;
  readonly transcript: readonly Message[];
  readonly search: HistorySearch;
  readonly plan: Plan;
  readonly prompt: readonly PromptMessage[];
  readonly tools: readonly OwnTool[];
  readonly additions: Additions;
  /** The request as it came, and as it goes. */
  readonly tokensIn: number;
  readonly tokens: number;
  readonly breakdown: Breakdown;
}

async function fitConversation(chat: Chat, limits: ModelLimits, conversation: Conversation): Promise<PreparedPrompt> {
  const { services, request, handle, profile, counter, tokensIn } = chat;
  const { transcript } = conversation;
  const wording = wordingFor(profile.prompts, limits.window);
  const rules = await services.rules.textFor(profile, wording);
  if (profile.policy === 'compact' && tokensIn > (limits.window ?? UNKNOWN_WINDOW)) await prepareDigest(transcript);

  const search = new HistorySearch(chat, transcript);
  const turn = turnOf(chat, transcript, outlineOf(transcript).turns.at(-1) ?? -1, wording);
  const earlier = earlierAdditions(chat, turn);
  const memories = earlier?.memories ?? (await findMemories(chat, turn, limits.window ?? UNKNOWN_WINDOW));
  const [saving, recalling] = [memoryTool(chat, limits, wording), recallTool(chat, limits, wording, search)];
  const textCost = (text = ''): number => (text === '' ? 0 : counter.recurring(text) + OVERHEAD.joint);
  const toolCost = (tool: OwnTool | undefined): number => counter.tools(tool?.schema ?? '');
  const clientTools = counter.tools(request.tools);
  const planned = plan({
    ...planInputOf(handle.session, transcript, profile, limits.measured),
    ...{ conversation, profile, counter, wording, rules },
    tools: clientTools,
    window: limits.window,
    maxBytes: limits.maxBytes,
    outputLimit: request.outputLimit,
    reserve: {
      always: toolCost(saving) + textCost(memories) + textCost(earlier?.recalled),
      onceHidden: toolCost(recalling),
      forRecall: !earlier && pushesRecall(profile),
    },
  });

  // The plan left room for these, unless what must go word for word took it.
  const { budget, credit, layout } = planned;
  let tokens = planned.tokens;
  const fits = (cost: number): boolean => {
    const isFitting = tokens - credit + cost <= budget.hardLimit;
    if (isFitting) tokens += cost;
    return isFitting;
  };
  const fitting = (text: string): string => (fits(textCost(text)) ? text : '');
  const tools = [saving ?? [], (hides(layout) && recalling) || []].flat().filter((tool) => fits(toolCost(tool)));
  const remembered = fitting(memories);
  const room = hides(layout) ? budget.softLimit + credit - tokens - OVERHEAD.joint : 0;
  const offered = { ofClient: clientTools > 0, own: tools.length > 0 };
  const recalled = fitting(earlier?.recalled ?? (await findRecalled(chat, turn, planned, search, room, offered)));

  const withAdditions = (sent: PromptMessage): PromptMessage =>
    [remembered, recalled].reduce((host, text) => withText(host, 'before', text, counter), sent);
  const extras = {
    rules: textCost(rules),
    clientTools,
    ownTools: sum(tools, toolCost),
    memories: textCost(remembered),
    recalled: textCost(recalled),
  };
  return {
    limits,
    correction: correctionOf(limits.measured),
    transcript,
    search,
    plan: planned,
    prompt: planned.prompt.map((sent) => (sent.index === turn.latest ? withAdditions(sent) : sent)),
    tools,
    additions: { turn: turn.id, recalled, memories: remembered },
    tokensIn,
    tokens,
    breakdown: breakdownOf(planned, extras, counter),
  };
}

/** What to send within these limits. It reads, but stores nothing. */
export async function fit(chat: Chat, limits: ModelLimits): Promise<PreparedPrompt> {
  const { sent, whole, handle, profile } = chat;
  if (whole === sent || profile.policy !== 'compact') return fitConversation(chat, limits, sent);
  // Until something is folded, a client that drops its oldest messages gets exactly what it asks for.
  const hasFolded = handle.session.checkpoints.length > 0 || handle.session.marks.length > 0;
  const asSent = hasFolded ? undefined : await fitConversation(chat, limits, sent);
  return asSent && !hides(asSent.plan.layout) ? asSent : fitConversation(chat, limits, whole);
}
