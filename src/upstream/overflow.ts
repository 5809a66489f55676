import { complaintIn } from './complaint.js';

export interface Overflow {
  /** The most tokens that the server takes. */
  readonly limit?: number;
  /** The prompt's size, only where the server gives the true one. */
  readonly promptTokens?: number;
}

/** The first that matches counts. `{limit}` and `{prompt}` are read, and `{n}` is a number that says neither. */
const WORDINGS = [
  // llama.cpp, and Docker Model Runner with it
  'request \\({prompt} tokens\\) exceeds the available context size \\({limit} tokens\\)',
  'exceeds the available context size|exceed_context_size_error',
  // llama.cpp, when requests that share its cache do not fit together
  'Context size has been exceeded',
  // Ollama
  'input length exceeds the context length|prompt is longer than the context length',
  // OpenAI
  'maximum context length is {limit} tokens\\. However, your messages resulted in {prompt} tokens',
  'exceed the configured limit of {limit} tokens\\. Your messages resulted in {prompt} tokens',
  // OpenAI and Groq: more than the account may send in a minute, so waiting does not help
  'Request too large for .{1,300} tokens per min.{0,20}: Limit {limit}, Requested {n}',
  // DeepSeek and older vLLM
  'maximum context length is {limit} tokens\\. However, you requested {n} tokens \\({prompt} in the messages',
  // vLLM, whose "at least" is where it stopped counting, and OpenRouter, whose "about" is a guess
  'maximum context length is {limit} tokens',
  // LM Studio, which counts only the part that it would keep
  'loaded with context length of only {limit} tokens',
  'n_keep \\({n}\\) >= n_ctx \\({limit}\\)',
  'tokens to keep from the initial prompt is greater than the context length',
  // Gemini
  'input token count \\({prompt}\\) exceeds the maximum number of tokens allowed \\({limit}\\)',
  // Anthropic
  'prompt is too long: {prompt} tokens > {limit} maximum',
  'exceed context limit: {prompt} \\+ {n} > {limit}',
  // OpenAI and Groq, with no numbers
  'context_length_exceeded|input exceeds the context window|reduce the length of the messages',
].map(
  (wording) =>
    new RegExp(wording.replace(/\{(limit|prompt)\}/g, '(?<$1>[1-9]\\d{0,8})').replaceAll('{n}', '\\d{1,12}'), 'i'),
);

/** What an error says of a prompt that was too long, or undefined if it is about something else. */
export function readOverflow(status: number, body: string): Overflow | undefined {
  const complaint = complaintIn(status, body);
  for (const wording of WORDINGS) {
    const match = wording.exec(complaint);
    if (!match) continue;
    const { limit, prompt } = match.groups ?? {};
    return { ...(limit && { limit: Number(limit) }), ...(prompt && { promptTokens: Number(prompt) }) };
  }
  return undefined;
}
