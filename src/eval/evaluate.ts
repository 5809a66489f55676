import type { Policy, Profile } from '../config/profile.js';
import type { Settings } from '../config/schema.js';
import { merge, type Tree } from '../config/validate.js';
import { textMessage } from '../formats/index.js';
import { Cache } from '../support/cache.js';
import { sum } from '../support/numbers.js';
import { type Client, Recorder, type Send, withPleat } from './client.js';
import { type Bench, emptyTally, quiz, quizOnEvidence, replay, stepsIn, type Tally } from './measure.js';
import type { Sample } from './samples.js';
import { type Answers, answersOf } from './scores.js';

export interface Variant {
  readonly policy: Policy;
  readonly profile: Profile;
}

export interface Trial extends Client {
  readonly samples: readonly Sample[];
  readonly variants: readonly Variant[];
  readonly settings: Settings;
  readonly window: number;
  /** Whether the upstream's model is to answer the questions. */
  readonly asks: boolean;
  readonly onProgress: (done: number, total: number, label: string) => void;
}

/** A share is null where there was nothing to measure it on. */
export interface Figures extends Answers {
  readonly policy: Policy;
  readonly mode: string;
  readonly requests: number;
  readonly tooLong: number;
  /** The mean of a request. */
  readonly tokensSent: number | null;
  readonly prefixReuse: number | null;
  readonly questions: number;
  readonly evidence: number | null;
}

/** The user's servers, and nothing of their store, keys or rules. */
function serversOf({
  upstream,
  upstreamKey,
  upstreams,
  upstreamTimeoutMs,
  embeddingModel,
  embeddingDir,
}: Settings): Tree {
  const unprofiled = upstreams.map((entry) => ({ ...entry, profile: null }));
  return { upstream, upstreamKey, upstreams: unprofiled, upstreamTimeoutMs, embeddingModel, embeddingDir };
}

function settingsOf({ policy, profile }: Variant, { window, settings }: Trial): Tree {
  const { name, hash, ...shaping } = profile;
  const own = { policy, contextWindow: window, limits: settings.limits, commands: false, memory: { enabled: false } };
  return merge(shaping, own);
}

function figuresOf({ policy, profile }: Variant, tally: Tally): Figures {
  const { requests, tooLong, questions } = tally;
  const ratio = (part: number, whole: number): number | null => (whole > 0 ? part / whole : null);
  return {
    policy,
    mode: profile.name,
    requests,
    tooLong,
    tokensSent: ratio(tally.tokens, tally.forwarded),
    prefixReuse: ratio(tally.reused, tally.characters),
    questions,
    evidence: ratio(tally.withEvidence, questions),
    ...answersOf(tally.f1s),
  };
}

async function tallyOf(samples: readonly Sample[], bench: Bench): Promise<Tally> {
  const tally = emptyTally();
  for (const [at, sample] of samples.entries()) {
    try {
      await replay(bench, sample, `replay-${at}`, tally);
      await quiz(bench, sample, `quiz-${at}`, tally);
    } catch (error) {
      throw new Error(`${sample.file}: ${(error as Error).message}`, { cause: error });
    }
  }
  return tally;
}

/** The window that Pleat finds for the model. The short chat that it takes also shows that the model answers. */
export async function windowOfModel(settings: Settings, client: Client): Promise<number | undefined> {
  const hello = { messages: [textMessage('user', 'Say OK.')], tools: '' };
  const { window } = await withPleat(serversOf(settings), client, (send) => send('hello', hello));
  return window || undefined;
}

/** Measures each variant through an instance of its own. */
export async function evaluate(trial: Trial): Promise<Figures[]> {
  const { samples, variants, settings, window, asks } = trial;
  const total = variants.length * sum(samples, stepsIn);
  let done = 0;
  const recorder = new Recorder(settings.limits, new Cache());

  async function measure(variant: Variant): Promise<Tally> {
    const shared = settingsOf(variant, trial);
    const recorded = merge(shared, {
      fetch: recorder.fetch,
      embeddingModel: 'none',
      summary: { model: 'none', upstream: null },
    });
    // A question follows at once, so there is no pause in which chapters would be written.
    const waiting = { waitMs: settings.upstreamTimeoutMs, approval: false };
    const real = merge(shared, { ...serversOf(settings), summary: waiting });
    const onStep = (): void => trial.onProgress(++done, total, variant.policy);
    return withPleat(recorded, trial, (toRecorder) => {
      const run = (toModel?: Send): Promise<Tally> =>
        tallyOf(samples, { recorder, window, toRecorder, toModel, onStep });
      return asks ? withPleat(real, trial, run) : run();
    });
  }

  const all: Figures[] = [];
  for (const variant of variants) all.push(figuresOf(variant, await measure(variant)));
  return all;
}

/** What the model makes of each question's evidence alone: the mark for a policy that recalls perfectly. */
export function evaluateEvidence(trial: Trial): Promise<Answers> {
  const { samples, settings, window } = trial;
  const total = sum(samples, ({ questions }) => questions.length);
  const own = { policy: 'truncate', contextWindow: window, limits: settings.limits, commands: false };
  return withPleat(merge(serversOf(settings), own), trial, async (toModel) => {
    const f1s: number[] = [];
    for await (const f1 of quizOnEvidence(toModel, samples)) trial.onProgress(f1s.push(f1), total, 'evidence alone');
    return answersOf(f1s);
  });
}
