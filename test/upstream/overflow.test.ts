import { describe, expect, test } from 'vitest';
import { readOverflow, refusedField, refusesTools } from '../../src/upstream/refusals.js';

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
  ['Anthropic, where only the sum is too large', 400, error('input length and `max_tokens` exceed context limit: 8000 + 500 > 8192'), { limit: 8192, promptTokens: 8000 }],
  ['Gemini, without the size', 400, error('The input token count exceeds the maximum number of tokens allowed 8192.'), limit],
  ['xAI', 400, error("This model's maximum prompt length is 8192 but the request contains 9000 tokens."), both],
  ['Mistral', 400, error('Prompt contains 9000 tokens and 0 draft tokens, too large for model with 8192 maximum context length'), both],
  ['Bedrock', 400, '{"message":"Input is too long for requested model."}', {}],
  ['Together', 400, error("The input (9000 tokens) is longer than the model's context length (8192 tokens)."), both],
  ['Together and TGI', 422, error('Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8192. Given: 9000 `inputs` tokens and 500 `max_new_tokens`'), limit],
  ['LiteLLM', 400, error('litellm.ContextWindowExceededError: No models have context window large enough for this call.\nModel=m, Max Input Tokens=8192, Got=9000'), both],
  ['LiteLLM, with commas', 400, error("Requested token count exceeds the model's maximum context length of 8,192 tokens"), limit],
  ['vLLM 0.16', 400, error("You passed 7693 input tokens and requested 500 output tokens. However, the model's context length is only 8192 tokens, resulting in a maximum input length of 7692 tokens. (parameter=input_tokens, value=7693)"), limit],
  ['vLLM, blaming the output limit', 400, error("'max_tokens' is too large: 8000. This model's maximum context length is 8192 tokens and your request has 500 input tokens (8000 > 8192 - 500)."), limit],
  ["Ollama's cloud", 400, error('prompt too long; exceeded max context length by 808 tokens'), { excess: 808 }],
  ["Ollama's MLX runner", 400, error("input length (9000 tokens) exceeds the model's maximum context length (8192 tokens)"), both],
  ['LM Studio, with n_ctx', 400, error('The number of tokens to keep from the initial prompt is greater than the context length (n_keep: 9000>= n_ctx: 8192).'), limit],
  ['MiniMax, whose number is a code', 400, error('invalid params, context window exceeds limit (2013)'), {}],
  ['a gateway that puts the status first', 400, error('400 Context length exceeded'), {}],
  ['Kimi', 400, error('Your request exceeded model token limit: 8192 (requested: 9500)'), limit],
  ['GitHub Copilot', 400, error('prompt token count of 9000 exceeds the limit of 8192'), both],
  ['DashScope', 400, error('Range of input length should be [1, 8192]'), limit],
  ['oMLX', 400, error('Prompt too long: 9000 tokens exceeds max context window of 8192 tokens'), both],
  ['a wording that calls the prompt the context', 400, error('Context length 9000 exceeds the limit of 8192.'), limit],
  ['a wording with the number first', 400, error('The conversation does not fit in the 8,192-token context window.'), limit],
];

// biome-ignore format: one error a line
const OTHERS = [
  ['an ordinary rate limit', 429, error('Rate limit reached for model `m` on tokens per minute (TPM): Limit 6000, Used 5000, Requested 2000.')],
  ['a reply about context lengths', 200, JSON.stringify({ choices: [{ delta: { content: `${MAXIMUM} context_length_exceeded` } }] })],
  ['an error that quotes the chat', 400, error('Failed to call a function.', { failed_generation: MAXIMUM })],
  ["a gateway's page", 502, '<html>Bad Gateway</html>'],
  ["Bedrock's throttling", 400, error('ThrottlingException: Too many tokens in this request, please wait before trying again.')],
  ["Anthropic's rate limit, in a stream", 200, error('This request would exceed the rate limit of 30,000 input tokens per minute. Reduce the prompt length.')],
  ['too little credit', 402, error('Prompt tokens limit exceeded: 9000 > 8192.')],
  ["OpenAI's output limit", 400, error('max_tokens is too large: 50000. This model supports at most 16384 completion tokens, whereas you provided 50000.')],
  ["Anthropic's output limit", 400, error('max_tokens: 100000 > 64000, which is the maximum allowed number of output tokens')],
  ["Groq's output limit", 400, error('`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than the `context_window` for this model')],
  ["Bedrock's output limit", 400, error('The maximum tokens you requested exceeds the model limit of 4096.')],
  ['an output limit over the window', 400, error('max_tokens (50000) exceeds the context window')],
  ['an output limit, with the request named', 400, error('Invalid request: max_tokens exceeds the limit of 4096 output tokens')],
  ['a long name', 400, error("Invalid 'messages[1].name': string too long. Expected a string with maximum length 64.")],
  ['too many pictures', 400, error('The prompt has too many images: 12 > 8')],
  ['too many bytes', 413, error('Request exceeds the maximum size', { type: 'request_too_large' })],
  ["Go's timeout", 500, error('context deadline exceeded')],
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
  [400, 'Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions.', true],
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
  [400, error('Unsupported parameter: max_output_tokens'), 'max_completion_tokens'],
  [400, error('Unknown name "streamOptions"'), 'stream_options'],
  [429, error('Slow down, or lower max_tokens.'), undefined],
  [400, error('model_temperature_x is unknown'), undefined],
])('refusedField: %i %s', (status, body, expected) => {
  expect(refusedField(status, body, ['temperature', 'max_completion_tokens', 'max_tokens', 'stream_options'])).toBe(expected);
});
