import type { PromptMessage } from '../messages/prompt-message.js';
import { grouped } from '../support/numbers.js';
import { tokensOf } from './render.js';

/**
 * What must go word for word is more than the window. The message avoids the words of an overflow
 * error, on which some clients compact and retry without end.
 */
export class WindowTooSmall extends Error {
  constructor(prompt: readonly PromptMessage[], tools: number, window: number) {
    const instructions = tokensOf(prompt.filter(({ role }) => role === 'system'));
    const latest = tokensOf(prompt) - instructions;
    super(
      `The model's window of ${grouped(window)} is too small for what must be sent word for word: ` +
        `instructions ${grouped(instructions)}, tools ${grouped(tools)}, latest user message ${grouped(latest)} tokens.`,
    );
  }
}
