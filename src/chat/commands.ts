import type { Message } from '../transcript/message.js';

export type Command = { readonly name: 'compact'; readonly note: string } | { readonly name: 'context' };

const COMMAND = /^\s*(?:\/|\/?pleat:)(?:(compact|compress|summarize)(?:\s|$)|context\s*$)/i;

function commandIn(message: Message | undefined): Command | undefined {
  const match = message?.role === 'user' && message.media.length === 0 ? COMMAND.exec(message.text) : null;
  if (!match) return undefined;
  return match[1] ? { name: 'compact', note: match.input.slice(match[0].length).trim() } : { name: 'context' };
}

/** The command that a request ends in, if any, and its messages without any command or the answer to one. */
export function takeCommands(all: readonly Message[]): { command: Command | undefined; messages: readonly Message[] } {
  if (!all.some(commandIn)) return { command: undefined, messages: all };
  const spoken = all.flatMap((message, index) => (message.role === 'system' ? [] : [index]));
  const gone = new Set<number>();
  for (const [position, index] of spoken.entries()) {
    if (!commandIn(all[index])) continue;
    const nextIndex = spoken[position + 1] ?? -1;
    const next = all[nextIndex];
    // Pleat calls no tools, so a model answered this one, at a time when commands were off.
    if (next && next.calls.length > 0) continue;
    gone.add(index);
    if (next?.role === 'assistant') gone.add(nextIndex);
  }
  return { command: commandIn(all[spoken.at(-1) ?? -1]), messages: all.filter((_, index) => !gone.has(index)) };
}
