import type { Wording } from '../config/wording.js';
import type { ToolSpec } from '../formats/format.js';
import { memoryToolSchema } from '../memory/tool.js';
import { answerRecall, queryOf, recallToolSchema } from '../recall/tool.js';
import { head } from '../tokens/cut.js';
import { type Chat, memoryOwner } from './chat.js';
import type { ModelLimits } from './limits.js';
import type { HistorySearch } from './search.js';

/** A tool that Pleat offers and answers itself, unseen by the client. */
export interface OwnTool {
  readonly name: string;
  /** As JSON, in the request's format. */
  readonly schema: string;
  /** The result for the model, in at most `tokens`. Bad arguments get a helpful text. */
  answer(json: string, tokens: number): Promise<string>;
}

/** Undefined where one more tool would change the kind of answer that the client asked for. */
function offered(
  { request, sent }: Chat,
  limits: ModelLimits,
  spec: ToolSpec,
  answer: OwnTool['answer'],
): OwnTool | undefined {
  const hasBegunReply = sent.transcript.at(-1)?.role === 'assistant';
  if (
    !limits.takesTools ||
    !request.acceptsTools ||
    request.toolList.some(({ name }) => name === spec.name) ||
    hasBegunReply
  )
    return undefined;
  return { name: spec.name, schema: request.format.writeTool(spec), answer };
}

const knowsTools = ({ request, info }: Chat): boolean => request.tools !== '' || info.supportsTools;

export function recallTool(
  chat: Chat,
  limits: ModelLimits,
  wording: Wording,
  search: HistorySearch,
): OwnTool | undefined {
  const [{ profile, counter }, { transcript }] = [chat, search];
  if (profile.recall.mode !== 'tool' && !(profile.recall.mode === 'auto' && knowsTools(chat))) return undefined;
  return offered(chat, limits, recallToolSchema(wording), async (json, tokens) => {
    const found = await search.seeking(queryOf(json));
    return answerRecall({ ...found, arguments: json, transcript, tokens, counter, wording });
  });
}

export function memoryTool(chat: Chat, limits: ModelLimits, wording: Wording): OwnTool | undefined {
  const { services, profile, counter } = chat;
  if (!profile.memory.enabled || !profile.memory.tool || !knowsTools(chat)) return undefined;
  return offered(chat, limits, memoryToolSchema(wording), async (json, tokens) => {
    const result = await services.memories.save({ owner: memoryOwner(chat), arguments: json, profile });
    return head(result, tokens, counter);
  });
}
