import { z } from 'zod';
import type { Embed } from '../search/vectors.js';
import { standingHeaders } from '../upstream/headers.js';
import type { Chat } from './chat.js';

export interface Embedder {
  readonly model: string;
  readonly embed: Embed;
}

const answerSchema = z.object({
  data: z.array(z.object({ index: z.number().default(0), embedding: z.array(z.number()) })),
});

/** The configured embedding model, on whichever upstream serves it. */
export function embedderFor({ services, upstream: chatUpstream, caller }: Chat): Embedder | undefined {
  const model = services.settings.embeddingModel;
  if (model === null) return undefined;
  const embed: Embed = async (input, signal) => {
    const upstream = await services.upstreams.forModel(model);
    const headers = upstream === chatUpstream ? standingHeaders(caller.headers) : {};
    const { body } = await upstream.post('/embeddings', JSON.stringify({ model, input }), { headers, signal });
    const { data } = answerSchema.parse(await body.json());
    return data.toSorted((a, b) => a.index - b.index).map(({ embedding }) => embedding);
  };
  return { model, embed };
}
