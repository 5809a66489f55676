import type { Wording } from '../config/wording.js';
import { MEMORY_TOOL, memoryToolSchema } from '../memory/tool.js';
import { answerRecall, queryOf, RECALL_TOOL, recallToolSchema } from '../recall/tool.js';
import { head } from '../tokens/cut.js';
import { type Chat, memoryOwner } from './chat.js';
import type { HistorySearch } from './history-search.js';
import type { ModelLimits } from './limits.js';

/** A tool that Pleat offers and answers itself, unseen by the client. */
export interface OwnTool {
  readonly name: string;
  /** As JSON. */
  readonly schema: string;
  /** The result for the model, in at most `tokens`. Bad arguments get a helpful text. */
  answer(json: string, tokens: number): Promise<string>;
}

/** Older calling, and the fields by which llama.cpp and vLLM shape a reply. None goes together with `tools`. */
const CONSTRAINTS = [
  'functions',
  'grammar',
  'json_schema',
  'guided_json',
  'guided_regex',
  'guided_choice',
  'guided_grammar',
  'structured_outputs',
];

/** Whether one more tool would leave the kind of answer that the client asked for as it is. */
function mayOffer({ request, sent }: Chat, { takesTools }: ModelLimits, name: string): boolean {
  const { tools, tool_choice, response_format, n } = request.fields;
  return (
    takesTools &&
    (tool_choice ?? 'auto') === 'auto' &&
    (response_format?.type ?? 'text') === 'text' &&
    (n ?? 1) <= 1 &&
    CONSTRAINTS.every((name) => request.raw[name] === undefined) &&
    !tools?.some((tool) => tool.function?.name === name) &&
    // The client has begun the reply itself.
    sent.transcript.at(-1)?.role !== 'assistant'
  );
}

function knowsTools({ request, info }: Chat): boolean {
  return request.tools !== '' || info.supportsTools;
}

export function recallTool(
  chat: Chat,
  limits: ModelLimits,
  wording: Wording,
  search: HistorySearch,
): OwnTool | undefined {
  const { mode } = chat.profile.recall;
  if (!(mode === 'tool' || (mode === 'auto' && knowsTools(chat))) || !mayOffer(chat, limits, RECALL_TOOL)) {
    return undefined;
  }
  const { transcript } = search;
  return {
    name: RECALL_TOOL,
    schema: JSON.stringify(recallToolSchema(wording)),
    async answer(json, tokens) {
      const found = await search.seeking(queryOf(json));
      return answerRecall({ ...found, arguments: json, transcript, tokens, counter: chat.counter, wording });
    },
  };
}

export function memoryTool(chat: Chat, limits: ModelLimits, wording: Wording): OwnTool | undefined {
  const { services, profile, counter } = chat;
  const { enabled, tool } = profile.memory;
  if (!enabled || !tool || !knowsTools(chat) || !mayOffer(chat, limits, MEMORY_TOOL)) return undefined;
  return {
    name: MEMORY_TOOL,
    schema: JSON.stringify(memoryToolSchema(wording)),
    async answer(json, tokens) {
      const result = await services.memories.save({ owner: memoryOwner(chat), arguments: json, profile });
      return head(result, tokens, counter);
    },
  };
}
