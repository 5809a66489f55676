import { describe, expect, test } from 'vitest';
import { readOverflow } from '../../src/upstream/overflow.js';
import { refusedField, refusesTools } from '../../src/upstream/refusals.js';

const error = (message, more = {}) => JSON.stringify({ error: { message, ...more } });
const MAXIMUM = "This model's maximum context length is 8192 tokens. However,";
const both = { limit: 8192, promptTokens: 9000 };
const limit = { limit: 8192 };

// biome-ignore format: one error a line
const OVERFLOWS = [
  ['llama.cpp', 400, error('request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it', { code: 400, type: 'exceed_context_size_error' }), both],
  ['llama.cpp, shared slots', 500, error('Context size has been exceeded.'), {}],
  ['llama.cpp, shared slots, in a stream', 200, `data: ${error('Context size has been exceeded.')}\n\n`, {}],
  ['Ollama, native', 400, '{"error":"the input length exceeds the context length"}', {}],
  ['Ollama, without context shift', 400, error('the prompt is longer than the context length currently available to the model; shorten it'), {}],
  ['OpenAI', 400, error(`${MAXIMUM} your messages resulted in 9000 tokens.`, { code: 'context_length_exceeded' }), both],
  ['OpenAI, input cap', 400, error('Input tokens exceed the configured limit of 8192 tokens. Your messages resulted in 9000 tokens.'), both],
  ['OpenAI, no numbers', 400, error('Your input exceeds the context window of this model.'), {}],
  ['OpenAI, in a stream', 200, '{"type":"error","code":"context_length_exceeded","message":"Too long."}', {}],
  ['OpenAI, account', 429, error('Request too large for gpt-4o on tokens per min (TPM): Limit 8192, Requested 9500.'), limit],
  ['Groq', 400, error('Please reduce the length of the messages or completion.'), {}],
  ['Groq, account', 413, error('Request too large for model `m` in organization `org_1` service tier `on_demand` on tokens per minute (TPM): Limit 8192, Requested 9500, please reduce your message size', { code: 'rate_limit_exceeded' }), limit],
  ['DeepSeek and older vLLM', 400, error(`${MAXIMUM} you requested 9500 tokens (9000 in the messages, 500 in the completion).`), both],
  ['older vLLM, unwrapped', 400, JSON.stringify({ object: 'error', message: `${MAXIMUM} you requested 9500 tokens (9000 in the messages, 500 in the completion).` }), both],
  ['vLLM, with output', 400, error(`${MAXIMUM} you requested 500 output tokens and your prompt contains at least 7693 input tokens, for a total of at least 8193 tokens.`), limit],
  ['vLLM, at least', 400, error(`${MAXIMUM} your prompt contains at least 8193 input tokens, which is too many.`), limit],
  ['vLLM, characters', 400, error(`${MAXIMUM} your prompt contains 2000000 characters (more than 1048576 characters).`), limit],
  ['OpenRouter', 400, error("This endpoint's maximum context length is 8192 tokens. However, you requested about 9500 tokens (8000 of text input, 1000 of tool input, 500 in the output)."), limit],
  ["OpenRouter, a provider's error", 400, error('Provider returned error', { metadata: { raw: error('prompt is too long: 9000 tokens > 8192 maximum') } }), both],
  ['LM Studio', 400, '{"error":"Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with context length of only 8192 tokens, which is not enough."}', limit],
  ['LM Studio, in a stream', 200, `event: error\ndata: ${error('The number of tokens to keep from the initial prompt is greater than the context length.')}`, {}],
  ['LM Studio, n_keep, escaped as Go does', 400, '{"error":"Cannot truncate prompt with n_keep (9000) \\u003e= n_ctx (8192)"}', limit],
  ['Gemini', 400, `[${error('The input token count (9000) exceeds the maximum number of tokens allowed (8192).')}]`, both],
  ['Anthropic', 400, error('prompt is too long: 9000 tokens > 8192 maximum'), both],
  ['Anthropic, with output', 400, error('input length and `max_tokens` exceed context limit: 9000 + 500 > 8192'), both],
  ["Docker Model Runner, its engine's error as text", 400, 'request (9000 tokens) exceeds the available context size (8192 tokens)', both],
];

// biome-ignore format: one error a line
const OTHERS = [
  ['an ordinary rate limit', 429, error('Rate limit reached for model `m` on tokens per minute (TPM): Limit 6000, Used 5000, Requested 2000.')],
  ['a reply about context lengths', 200, JSON.stringify({ choices: [{ delta: { content: `${MAXIMUM} context_length_exceeded` } }] })],
  ['an error that quotes the chat', 400, error('Failed to call a function.', { failed_generation: MAXIMUM })],
  ["a gateway's page", 502, '<html>Bad Gateway</html>'],
  ['no body', 400, ''],
  ['null', 400, 'null'],
];

describe('readOverflow', () => {
  test.each(OVERFLOWS)('reads %s', (_name, status, body, expected) => {
    expect(readOverflow(status, body)).toStrictEqual(expected);
  });

  test.each(OTHERS)('passes over %s', (_name, status, body) => {
    expect(readOverflow(status, body)).toBeUndefined();
  });
});

test.each([
  [400, 'registry.ollama.ai/library/gemma3:latest does not support tools', true],
  [500, 'tools param requires --jinja flag', true],
  [400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set', true],
  [404, 'No endpoints found that support tool use.', true],
  [400, "Unsupported parameter: 'tools' is not supported with this model.", true],
  [400, 'invalid tool call arguments', false],
  [400, '"tiny" does not support thinking', false],
])('refusesTools: %i %s', (status, message, expected) => {
  expect(refusesTools(status, error(message))).toBe(expected);
});

// biome-ignore format: one error a line
test.each([
  [400, error("Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."), 'max_tokens'],
  [400, error('Only the default value is supported.', { param: 'temperature' }), 'temperature'],
  [422, '{"detail":[{"loc":["body","stream_options"],"msg":"Extra inputs","input":{"temperature":0}}]}', 'stream_options'],
  [400, error('input length and `max_tokens` exceed context limit: 9000 + 500 > 8192'), undefined],
  [429, error('Slow down, or lower max_tokens.'), undefined],
  [400, error('model_temperature_x is unknown'), undefined],
])('refusedField: %i %s', (status, body, expected) => {
  expect(refusedField(status, body, ['temperature', 'max_completion_tokens', 'max_tokens', 'stream_options'])).toBe(expected);
});
