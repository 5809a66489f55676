import type { Wording } from '../config/wording.js';
import type { ToolSpec } from '../formats/format.js';
import { memoryToolSchema } from '../memory/tool.js';
import type { Message } from '../messages/message.js';
import { outlineOf } from '../messages/outline.js';
import type { Quoting } from '../messages/quoted.js';
import { answerLookup, recallToolSchema, soughtBy } from '../selection/lookup.js';
import type { Slot } from '../support/cache.js';
import { head } from '../tokens/cut.js';
import { namesOf } from '../tools/catalogue.js';
import { memoryOwner, type RequestContext } from './context.js';
import type { ModelLimits } from './limits.js';
import type { HistorySearch } from './search.js';

/** A tool that Pleat offers and answers itself, unseen by the client. */
export interface OwnTool {
  readonly name: string;
  /** As JSON, in the request's format. */
  readonly schema: string;
  readonly tokens: number;
  /** The result for the model, in at most `tokens`. Bad arguments get a helpful text. */
  answer(json: string, tokens: number): Promise<Quoting>;
}

/** A call of Pleat's own tools, or a result with what it quotes. */
export type OwnMessage = Message & Pick<Quoting, 'quoted'>;

/** False where the server has refused Pleat's tools, the client has one of that name, or the reply has begun. */
export function takesOwnTool({ request, sent }: RequestContext, limits: ModelLimits, name: string): boolean {
  const hasBegunReply = sent.transcript.at(-1)?.role === 'assistant';
  return limits.takesTools && !hasBegunReply && !request.toolList.some((tool) => namesOf(tool).includes(name));
}

/** Undefined where one more tool would change the kind of answer that the client asked for. */
function offered(
  context: RequestContext,
  limits: ModelLimits,
  spec: ToolSpec,
  answer: OwnTool['answer'],
): OwnTool | undefined {
  const { request, counter } = context;
  if (!request.acceptsTools || !takesOwnTool(context, limits, spec.name)) return undefined;
  const schema = request.format.writeTool(spec);
  return { name: spec.name, schema, tokens: counter.tools(schema), answer };
}

/** Undefined where neither the client nor the server tells. */
const knowsTools = ({ request, info }: RequestContext): boolean | undefined =>
  request.tools !== '' || info.supportsTools;

export function recallTool(
  context: RequestContext,
  limits: ModelLimits,
  wording: Wording,
  search: HistorySearch,
  isOversize = false,
): OwnTool | undefined {
  const { profile, counter } = context;
  // A search passes over the last user message, as it is the question. One that is cut must be searched too.
  const question = isOversize ? undefined : outlineOf(search.transcript).turns.at(-1);
  if (profile.recall.mode !== 'tool' && !(profile.recall.mode === 'auto' && knowsTools(context))) return undefined;
  return offered(context, limits, recallToolSchema(wording), async (json, tokens) => {
    const [past, similarity] = [await search.past(), await search.similarity(soughtBy(json))];
    return answerLookup({ arguments: json, past, similarity, question, tokens, counter, wording });
  });
}

const WARNED_OF_NO_SAVING: Slot<true> = {};

function warnOfNoSaving({ services, upstream, request, warnings }: RequestContext): void {
  const owner = upstream.cacheOwner(request.model);
  warnings.add('memory_tool_withheld');
  if (services.cache.get(WARNED_OF_NO_SAVING, owner)) return;
  services.cache.set(WARNED_OF_NO_SAVING, owner, true);
  services.log.warn(
    { model: request.model },
    'The server takes no tools for this model, so it cannot save memories. Use another model, or turn off memory.tool',
  );
}

/** A person asked for it and nothing else does its job, so it is tried where the server does not tell. A refusal is retried. */
export function memoryTool(context: RequestContext, limits: ModelLimits, wording: Wording): OwnTool | undefined {
  const { services, profile, counter } = context;
  if (!profile.memory.enabled || !profile.memory.tool) return undefined;
  if (knowsTools(context) === false || !limits.takesTools) {
    warnOfNoSaving(context);
    return undefined;
  }
  return offered(context, limits, memoryToolSchema(wording), async (json, tokens) => {
    const result = await services.memories.save({ owner: memoryOwner(context), arguments: json, profile });
    return { text: head(result, tokens, counter) };
  });
}
