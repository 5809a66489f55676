import { withoutReasoning } from '../summarizer/answer.js';
import type { Outcome, Recorder, Send } from './client.js';
import { asking, askingWithEvidence, requestLengths } from './requests.js';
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
  /** The F1 of each answer, if a model was asked. */
  readonly f1s: number[];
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
function briefly(question: string): string {
  return `${question}\nAnswer in a few words.`;
}

function scoreOf({ content }: Outcome, answer: string): number {
  return content ? tokenF1(withoutReasoning(content), answer) : 0;
}

export function emptyTally(): Tally {
  const replay = { requests: 0, tooLong: 0, forwarded: 0, tokens: 0, characters: 0, reused: 0 };
  return { ...replay, questions: 0, withEvidence: 0, f1s: [] };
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
    const needed = evidence.flatMap((at) => messages[at] ?? []);
    if (sent?.fits && holdsAll(sent.text, needed)) tally.withEvidence++;
    if (bench.toModel) {
      const prompt = { messages: asking(sample, briefly(question)), tools };
      tally.f1s.push(sent?.fits ? scoreOf(await bench.toModel(session, prompt), answer) : 0);
    }
    bench.onStep();
  }
}

/** The F1 of each answer when the model reads the question's evidence and nothing else. */
export async function* quizOnEvidence(toModel: Send, samples: readonly Sample[]): AsyncGenerator<number> {
  for (const sample of samples) {
    for (const { question, answer, evidence } of sample.questions) {
      const messages = askingWithEvidence(sample, evidence, briefly(question));
      yield scoreOf(await toModel('evidence', { messages, tools: '' }), answer);
    }
  }
}
