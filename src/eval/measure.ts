import { withoutReasoning } from '../summarizer/answer.js';
import type { Recorder, Send } from './client.js';
import { asking, requestLengths } from './requests.js';
import type { Sample } from './samples.js';
import { holdsAll, type Prompt, sharedPrefix, textOf, tokenF1 } from './scores.js';

/** Sums over the conversations, for one policy and mode. */
export interface Tally {
  requests: number;
  /** Requests that Pleat refused, or sent though they overflow the window. */
  tooLong: number;
  forwarded: number;
  tokens: number;
  /** Of the prompts that Pleat changed: their characters, and those with which the prompt before began too. */
  characters: number;
  reused: number;
  questions: number;
  withEvidence: number;
  f1: number;
}

export interface Bench {
  readonly recorder: Recorder;
  readonly window: number;
  readonly toRecorder: Send;
  /** Set if a real model is to answer the questions. */
  readonly toModel: Send | undefined;
  readonly onStep: () => void;
}

/** Token F1 marks down every word beyond the answer. */
const BRIEFLY = 'Answer in a few words.';

export function emptyTally(): Tally {
  const replay = { requests: 0, tooLong: 0, forwarded: 0, tokens: 0, characters: 0, reused: 0 };
  return { ...replay, questions: 0, withEvidence: 0, f1: 0 };
}

export function stepsIn(sample: Sample): number {
  return requestLengths(sample).length + sample.questions.length;
}

interface Forwarded {
  readonly text: string;
  readonly tokens: number;
  readonly fits: boolean;
}

async function forward(bench: Bench, session: string, prompt: Prompt): Promise<Forwarded | undefined> {
  const { recorder, toRecorder, window } = bench;
  recorder.last = undefined;
  const { tokens } = await toRecorder(session, prompt);
  return recorder.last && { text: textOf(recorder.last), tokens, fits: tokens < window };
}

/** Plays the conversation request by request, as its client did. */
export async function replay(bench: Bench, sample: Sample, session: string, tally: Tally): Promise<void> {
  let previous = '';
  for (const length of requestLengths(sample)) {
    const prompt = { messages: sample.messages.slice(0, length), tools: sample.tools };
    const sent = await forward(bench, session, prompt);
    bench.onStep();
    tally.requests++;
    if (!sent?.fits) tally.tooLong++;
    if (!sent) continue;
    tally.forwarded++;
    tally.tokens += sent.tokens;
    if (sent.text !== textOf(prompt)) {
      tally.characters += sent.text.length;
      tally.reused += sharedPrefix(previous, sent.text);
    }
    previous = sent.text;
  }
}

/** Asks each question by itself at the end of the conversation. One whose prompt does not fit scores nothing. */
export async function quiz(bench: Bench, sample: Sample, session: string, tally: Tally): Promise<void> {
  const { tools, messages } = sample;
  for (const { question, answer, evidence } of sample.questions) {
    const sent = await forward(bench, session, { messages: asking(sample, question), tools });
    tally.questions++;
    if (sent?.fits) {
      const needed = evidence.flatMap((at) => messages[at] ?? []);
      if (holdsAll(sent.text, needed)) tally.withEvidence++;
      const reply = await bench.toModel?.(session, { messages: asking(sample, `${question}\n${BRIEFLY}`), tools });
      if (reply?.content) tally.f1 += tokenF1(withoutReasoning(reply.content), answer);
    }
    bench.onStep();
  }
}
