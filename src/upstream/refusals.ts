import { complaintIn } from './complaint.js';
import { readOverflow } from './overflow.js';

const NO_TOOLS = [
  // Ollama, and DeepSeek's reasoner
  /does not support (tools|tool use|(tool|function)[ _]call)/i,
  // llama.cpp
  /tools param requires --jinja|unsupported param: tools/i,
  // vLLM
  /tool choice requires --enable-auto-tool-choice/i,
  // OpenRouter
  /no endpoints found that support tool use/i,
  // OpenAI, Groq and Gemini
  /\b(tools|tool use|(tool|function) calling)['"`]? (is|are) (not supported|not enabled|unsupported)/i,
];

/** Statuses with which servers turn down a request for what it holds. */
const REFUSALS = new Set([400, 404, 422, 500, 501]);

/** Whether the error says that the model or the server takes no `tools`. */
export function refusesTools(status: number, body: string): boolean {
  const complaint = complaintIn(status, body);
  return NO_TOOLS.some((wording) => wording.test(complaint));
}

/** Which of `fields` the error complains of: the first that it names, since a later one is its advice. */
export function refusedField(status: number, body: string, fields: readonly string[]): string | undefined {
  if (!REFUSALS.has(status) || readOverflow(status, body)) return undefined;
  const words = complaintIn(status, body).toLowerCase().match(/\w+/g);
  return words?.find((word) => fields.includes(word));
}
