import { readFile } from 'node:fs/promises';

export interface ExampleMessage {
  readonly role: string;
  readonly content: string | null;
  readonly tool_calls?: readonly object[];
}

export interface Example {
  readonly messages: readonly ExampleMessage[];
  readonly tools: readonly object[];
}

/** The conversation that comes with the package. */
export async function readExample(): Promise<Example> {
  return JSON.parse(await readFile(new URL('../../examples/conversation.json', import.meta.url), 'utf8'));
}
