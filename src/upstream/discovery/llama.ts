import { z } from 'zod';
import { LOADING_MS, lenient, type Probe, tokens } from '../probe.js';
import type { Facts } from './facts.js';

const props = z.object({
  default_generation_settings: z.object({ n_ctx: tokens }),
  chat_template_caps: lenient(z.object({ supports_tools: z.boolean(), supports_tool_calls: z.boolean() })),
});

export async function hasProps(probe: Probe): Promise<boolean> {
  return (await probe.ask('/props', props)) !== undefined;
}

/** A server that routes among models tells of `model` alone, and loads it first. */
export async function askProps(probe: Probe, model: string | undefined): Promise<Facts> {
  const question = model ? { query: new URLSearchParams({ model }).toString(), patienceMs: LOADING_MS } : {};
  const said = await probe.ask('/props', props, question);
  const caps = said?.chat_template_caps;
  return {
    served: said?.default_generation_settings.n_ctx,
    supportsTools: Boolean(caps?.supports_tools && caps.supports_tool_calls),
  };
}
