import { type Breakdown, breakdownOf } from '../compaction/breakdown.js';
import { UNKNOWN_WINDOW } from '../compaction/budget.js';
import { type Plan, plan } from '../compaction/plan.js';
import { withText } from '../compaction/render.js';
import { hides } from '../compaction/state.js';
import { pushesRecall } from '../config/profile.js';
import { type Wording, wordingFor } from '../config/wording.js';
import type { Conversation } from '../messages/conversation.js';
import type { Message } from '../messages/message.js';
import { outlineOf } from '../messages/outline.js';
import { type PromptMessage, withQuoted } from '../messages/prompt-message.js';
import { hasTextCalls } from '../messages/text-calls.js';
import { forPrompt } from '../session/left-out.js';
import { planInputOf } from '../session/session.js';
import type { Additions } from '../session/usage.js';
import { sum } from '../support/numbers.js';
import { type Correction, correctionOf } from '../tokens/correction.js';
import { OVERHEAD } from '../tokens/counter.js';
import { earlierAdditions, findMemories, turnOf } from './additions.js';
import type { RequestContext } from './context.js';
import type { Deferral } from './deferral.js';
import type { ModelLimits } from './limits.js';
import { costOfLookups, lookupsFor, withLookups } from './lookups.js';
import { memoryTool, type OwnTool, recallTool } from './own-tools.js';
import { endsPush, excerptsFor, pastesIn, pushFor, withPush } from './push.js';
import { HistorySearch } from './search.js';
import { type PlannedRequest, planWithServerState } from './server-state.js';

/** A plan, with all that Pleat adds to it. */
export interface PreparedPrompt {
  readonly limits: ModelLimits;
  readonly correction: Correction;
  readonly transcript: readonly Message[];
  readonly search: HistorySearch;
  readonly plan: Plan;
  readonly prompt: readonly PromptMessage[];
  readonly wording: Wording;
  readonly tools: readonly OwnTool[];
  /** Set where not all of the client's tools are sent. */
  readonly deferral: Deferral | undefined;
  /** The definitions of tools that a search found in a message that is no longer sent. */
  readonly foundTools: readonly string[];
  /** The latest user message is larger than the window, and goes in parts. */
  readonly isOversize: boolean;
  readonly additions: Additions;
  /** The request as it came, and as it goes. */
  readonly tokensIn: number;
  readonly tokens: number;
  readonly breakdown: Breakdown;
}

/** Of the room for history, what the passages from the middle of a cut message get. */
const EXCERPTS_SHARE = 0.4;
/** They get this many tokens even from the reply's room, since they tell the model of the cut. */
const LEAST_EXCERPTS = 128;

async function fitConversation(
  context: RequestContext,
  limits: ModelLimits,
  given: Conversation,
): Promise<PreparedPrompt> {
  const { services, request, handle, profile, counter, tokensIn } = context;
  const conversation = profile.policy === 'off' ? given : forPrompt(handle.session, given, context.whole.transcript);
  const { transcript } = conversation;
  const wording = wordingFor(profile.prompts, limits.window);
  const rules = await services.rules.textFor(profile, wording);
  if (services.rules.isBroken) context.warnings.add('rules_broken');
  const search = new HistorySearch(context, transcript);
  // Begun before the first fold, which would else read every message at once and hold up the other chats.
  const mayFoldSoon =
    tokensIn > profile.fold.target * (limits.window ?? UNKNOWN_WINDOW) || handle.session.checkpoints.length > 0;
  const past = profile.policy === 'compact' && mayFoldSoon ? await search.past() : undefined;
  const turn = turnOf(context, transcript, outlineOf(transcript).turns.at(-1) ?? -1, wording);
  const earlier = earlierAdditions(context, turn);
  const memories = earlier?.memories ?? (await findMemories(context, turn, limits.window ?? UNKNOWN_WINDOW));
  const lookups = limits.takesTools ? lookupsFor(context, transcript, earlier?.lookups) : [];
  const saving = memoryTool(context, limits, wording);
  const textCost = (text = ''): number => (text === '' ? 0 : counter.recurring(text) + OVERHEAD.joint);
  const toolCost = (tool: OwnTool | undefined): number => tool?.tokens ?? 0;
  const replaced = given === context.whole ? handle.replaced : 0;
  const input = {
    ...planInputOf(handle.session, transcript, profile, limits.measured, replaced),
    ...{ conversation, profile, counter, wording, rules, past },
    window: limits.window,
    maxBytes: limits.maxBytes,
    isAhead: context.isAhead ?? false,
    outputLimit: request.outputLimit,
  };
  const onceHidden = toolCost(recallTool(context, limits, wording, search));
  const always = toolCost(saving) + textCost(memories) + costOfLookups(lookups);
  const planFor = (needed = 0, recalled = ''): Promise<PlannedRequest> =>
    planWithServerState(context, limits, conversation, wording, (tools) =>
      plan({ ...input, tools, needed, reserve: { always: always + textCost(recalled), onceHidden } }),
    );
  const withEarlier = await planFor(0, earlier?.recalled);
  const isOutdated = !!earlier?.recalled && profile.oversize !== 'fold' && endsPush(withEarlier.planned, turn);
  const first = isOutdated ? await planFor() : withEarlier;
  const usual = first.planned;
  const cut = usual.prompt.find(
    ({ index, shortened }) => index === turn.latest && shortened && profile.oversize === 'fold',
  );
  const recalling = recallTool(context, limits, wording, search, cut !== undefined);
  const reserved = always + onceHidden + OVERHEAD.joint;
  const mayPush = !earlier && !cut && turn.latest >= 0 && hides(usual.layout) && pushesRecall(profile);
  const hasTools = request.toolList.length > 0 || hasTextCalls(transcript);
  const push = mayPush
    ? await pushFor(context, turn, search, pastesIn(context, turn, usual, hasTools), input.chapters)
    : undefined;
  const { planned, deferral, foundTools, pushed } = await withPush(push, first, planFor, {
    reserved,
    // Pushed text stays through the rounds of a turn, so tools must be left room for their results.
    most: turn.isRecap ? usual.budget.window : usual.budget.recall * (hasTools ? 1 : profile.recall.stretch),
    spare: recalling && !hasTools && !turn.isRecap ? usual.budget.recall / 2 : 0,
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
  const lookedUp = fits(costOfLookups(lookups)) ? lookups : [];
  const forExcerpts = Math.min(
    EXCERPTS_SHARE * (budget.upper - planned.fixed),
    Math.min(budget.hardLimit, Math.max(budget.softLimit, tokens + LEAST_EXCERPTS)) + credit - tokens - OVERHEAD.joint,
  );
  const excerpts =
    cut && !earlier ? await excerptsFor(context, turn, search, cut.shortened?.text ?? '', forExcerpts) : undefined;
  const found = earlier ? { ...earlier, text: earlier.recalled } : (excerpts ?? pushed);
  const recalled = isOutdated ? '' : fitting(found.text);
  const [quoted, told] = recalled === '' ? [] : [found.quoted?.slice(), found.told?.slice()];

  const withAdditions = (sent: PromptMessage): PromptMessage =>
    [remembered, recalled].reduce(
      (host, text) => withText(host, 'before', text, counter),
      withQuoted(sent, 'recalled', quoted),
    );
  const extras = {
    rules: textCost(rules),
    clientTools: deferral ? deferral.tokens + toolCost(deferral.loader) : counter.tools(request.tools),
    ownTools: sum(tools, toolCost),
    memories: textCost(remembered),
    recalled: textCost(recalled) + costOfLookups(lookedUp),
  };
  return {
    limits,
    correction: correctionOf(limits.measured),
    transcript,
    search,
    plan: planned,
    prompt: withLookups(context, planned.prompt, lookedUp).map((sent) =>
      sent.index === turn.latest ? withAdditions(sent) : sent,
    ),
    wording,
    tools,
    deferral,
    foundTools,
    isOversize: cut !== undefined,
    additions: { turn: turn.id, recalled, quoted, told, memories: remembered, ...(lookups.length > 0 && { lookups }) },
    tokensIn,
    tokens,
    breakdown: breakdownOf(planned, extras, counter),
  };
}

/** What to send within these limits. It reads, but stores nothing. */
export async function fit(context: RequestContext, limits: ModelLimits): Promise<PreparedPrompt> {
  const { sent, whole, handle, profile } = context;
  if (whole === sent || profile.policy !== 'compact') return fitConversation(context, limits, sent);
  // Until something is folded, a client that drops its oldest messages gets exactly what it asks for.
  const hasFolded = handle.session.checkpoints.length > 0 || handle.session.marks.length > 0;
  const asSent = hasFolded ? undefined : await fitConversation(context, limits, sent);
  return asSent && !hides(asSent.plan.layout) ? asSent : fitConversation(context, limits, whole);
}
