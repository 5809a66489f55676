import { z } from 'zod';

const callSchema = z.looseObject({
  index: z.number().nullish(),
  id: z.string().nullish(),
  function: z.looseObject({ name: z.string().nullish(), arguments: z.string().nullish() }).nullish(),
});

const deltaSchema = z.looseObject({ content: z.unknown().optional(), tool_calls: z.array(callSchema).nullish() });

const usageSchema = z.looseObject({
  prompt_tokens: z.number().nullish(),
  completion_tokens: z.number().nullish(),
  prompt_tokens_details: z.looseObject({ cached_tokens: z.number().nullish() }).nullish(),
});

/** A whole completion or one chunk of a stream. Unknown fields are kept, since it may be sent on. */
const chunkSchema = z.looseObject({
  id: z.string().nullish(),
  choices: z
    .array(
      z.looseObject({
        index: z.number().nullish(),
        delta: deltaSchema.nullish(),
        message: deltaSchema.nullish(),
        finish_reason: z.string().nullish(),
      }),
    )
    .nullish(),
  usage: usageSchema.nullish(),
  timings: z.looseObject({ cache_n: z.number().nullish(), prompt_n: z.number().nullish() }).nullish(),
  error: z.unknown().optional(),
});

/** It runs on every event of every stream. */
const compiledChunk = z.compile(chunkSchema);

export type Chunk = z.output<typeof chunkSchema>;
export type WireCall = z.output<typeof callSchema>;
export type WireUsage = z.output<typeof usageSchema>;

export interface TokenUsage {
  readonly prompt: number;
  readonly completion: number;
  readonly cached: number;
}

/** Undefined for what is no completion, which is then relayed unread. */
export function readChunk(json: string): Chunk | undefined {
  try {
    return compiledChunk.parse(JSON.parse(json));
  } catch {
    return undefined;
  }
}

function usageIn({ usage, timings }: Chunk): TokenUsage | undefined {
  if (usage?.prompt_tokens) {
    const cached = usage.prompt_tokens_details?.cached_tokens ?? 0;
    return { prompt: usage.prompt_tokens, completion: usage.completion_tokens ?? 0, cached };
  }
  // llama.cpp tells this much even when no usage was asked for.
  if (typeof timings?.cache_n !== 'number' || !timings.prompt_n) return undefined;
  const completion = typeof timings.predicted_n === 'number' ? timings.predicted_n : 0;
  return { prompt: timings.cache_n + timings.prompt_n, completion, cached: timings.cache_n };
}

/** Fragments of text add up, those of a list are listed, and anything else is the latest value. */
function joined(before: unknown, more: unknown): unknown {
  if (typeof before === 'string' && typeof more === 'string') return before + more;
  if (Array.isArray(before) && Array.isArray(more)) return [...before, ...more];
  return more ?? before;
}

/** The first choice of a completion, put together from its chunks, with every field that the server added. */
export class Reply {
  readonly #fields = new Map<string, unknown>();
  readonly calls: WireCall[] = [];
  finish: string | undefined;
  usage: TokenUsage | undefined;
  failed = false;

  get text(): string {
    const content = this.#fields.get('content');
    return typeof content === 'string' ? content : '';
  }

  /** Nothing has been said yet, though a role may have come. */
  get isEmpty(): boolean {
    return this.calls.length === 0 && ![...this.#fields.values()].some(Boolean);
  }

  /** As a client would send it back. */
  get message(): { role: 'assistant'; [field: string]: unknown } {
    const tool_calls = this.calls.map(({ index, ...call }) => ({ type: 'function', ...call }));
    const content = this.#fields.get('content') || (tool_calls.length > 0 ? null : '');
    return {
      ...Object.fromEntries(this.#fields),
      role: 'assistant',
      content,
      ...(tool_calls.length > 0 && { tool_calls }),
    };
  }

  /** Returns, for each fragment of a call in the chunk, the place of its call in `calls`. */
  add(chunk: Chunk): number[] {
    this.usage = usageIn(chunk) ?? this.usage;
    this.failed ||= Boolean(chunk.error);
    const choice = chunk.choices?.find(({ index }) => !index);
    this.finish = choice?.finish_reason || this.finish;
    const { role, tool_calls, ...fields } = choice?.delta ?? choice?.message ?? {};
    for (const [name, value] of Object.entries(fields)) {
      if (value !== null) this.#fields.set(name, joined(this.#fields.get(name), value));
    }
    return (tool_calls ?? []).map((call) => (choice?.delta ? this.#addFragment(call) : this.calls.push(call) - 1));
  }

  #addFragment(fragment: WireCall): number {
    // Some servers give every call the index 0, or none, so a new id starts a new call too.
    const place = this.calls.findLastIndex(({ index }) => (index ?? 0) === (fragment.index ?? index ?? 0));
    const call = this.calls[place];
    if (!call || (fragment.id && call.id && fragment.id !== call.id)) return this.calls.push(fragment) - 1;
    const [name, more] = [call.function?.name ?? '', fragment.function?.name ?? ''];
    const made = {
      name: more === name ? name : name + more,
      arguments: (call.function?.arguments ?? '') + (fragment.function?.arguments ?? ''),
    };
    const given = Object.entries(fragment).filter(([, value]) => value !== null && value !== '');
    this.calls[place] = { ...call, ...Object.fromEntries(given), function: { ...call.function, ...made } };
    return place;
  }
}
