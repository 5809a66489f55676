import type { Ask } from '../memory/lint.js';
import type { Services } from '../pipeline/services.js';
import { ASSUMED_WINDOW } from '../summarizer/job.js';
import { ask } from '../summarizer/model.js';
import { ApiError } from '../support/api-error.js';
import { reasonOf } from './writing.js';

/** Enough for a model that thinks first, and still within a window of 2,048 tokens. */
const ANSWER_TOKENS = 800;

/** Puts single questions to a model for a person who waits. */
export function askerOf({ upstreams }: Pick<Services, 'upstreams'>, model: string, signal: AbortSignal): Ask {
  return async (prompt) => {
    try {
      const upstream = await upstreams.forModel(model);
      const { kind, window = ASSUMED_WINDOW } = await upstream.describe(model, {});
      const summaryModel = { upstream, kind, model, window, headers: {}, query: undefined };
      return (await ask(summaryModel, { prompt, outputLimit: ANSWER_TOKENS, fields: { temperature: 0 } }, signal)).text;
    } catch (error) {
      throw new ApiError(502, 'model_failed', `The model gave no answer: ${reasonOf(error)}.`);
    }
  };
}
