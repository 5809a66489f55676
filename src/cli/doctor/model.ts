import { randomUUID } from 'node:crypto';
import type { Config } from '../../config/load.js';
import type { Profile } from '../../config/profile.js';
import { DEFAULT_FORMAT, NO_OWN_CALLS, readStored } from '../../formats/index.js';
import type { Message } from '../../messages/message.js';
import { Unusable } from '../../summarizer/answer.js';
import { causeOf } from '../../summarizer/cause.js';
import { summaryModelOf, writesSummaries } from '../../summarizer/job.js';
import type { SummaryModel } from '../../summarizer/model.js';
import { messageEntries } from '../../summarizer/source.js';
import { summarise } from '../../summarizer/summarise.js';
import { grouped, sum } from '../../support/numbers.js';
import type { Counter } from '../../tokens/counter.js';
import { counterFor, OVERHEAD } from '../../tokens/counter.js';
import { errorTextIn, refusedField } from '../../upstream/refusals.js';
import { ROOMY_WINDOW, SERVERS } from '../../upstream/servers.js';
import type { ModelInfo } from '../../upstream/upstream.js';
import type { Upstreams } from '../../upstream/upstreams.js';
import { readExample } from '../example.js';
import { harmlessLine } from '../terminal.js';
import { type Finding, fault, note, ok } from './finding.js';

/** For a model that must first be loaded, on a slow machine. */
const TIMEOUT_MS = 5 * 60_000;
const MOST_TOKENS = 1200;

/** The opening of the example conversation, up to a user message, within a third of the window. */
async function sampleFor(window: number, counter: Counter): Promise<Message[]> {
  const { messages } = await readExample();
  const sample: Message[] = [];
  let left = Math.min(MOST_TOKENS, window / 3);
  for (const wire of messages.filter(({ role }) => role !== 'system')) {
    const message = readStored(JSON.stringify(wire));
    left -= counter.message(message);
    if (left < 0 && sample.length > 0) break;
    sample.push(message);
  }
  return sample.slice(0, sample.findLastIndex(({ role }) => role === 'user') + 1);
}

/** The least that every hosted server takes. */
const REPLY_TOKENS = 16;
const ERROR_CHARACTERS = 200;

/** One prompt's tokens. */
interface Count {
  readonly counted: number;
  readonly reported: number | undefined;
}

/** Sends the model a short chat. Throws if it does not answer. */
export async function measureCount(
  summaryModel: SummaryModel,
  limitField = SERVERS[summaryModel.kind].limitField,
): Promise<Count> {
  const { upstream, model, window } = summaryModel;
  const counter = counterFor(model);
  // A new start each time, since some servers do not count what they had in their cache.
  const messages = (await sampleFor(window, counter)).map(({ role, text }, index) => ({
    role,
    content: index === 0 ? `(${randomUUID().slice(0, 8)}) ${text}` : text,
  }));
  const request = JSON.stringify({ model, messages, [limitField]: REPLY_TOKENS });
  const options = { headers: {}, signal: AbortSignal.timeout(TIMEOUT_MS) };
  const { statusCode, body } = await upstream.post(DEFAULT_FORMAT.routes[0], request, options);
  const text = await body.text();
  if (limitField === 'max_tokens' && refusedField(statusCode, text, [limitField])) {
    return measureCount(summaryModel, 'max_completion_tokens');
  }
  const relay = DEFAULT_FORMAT.openReply(NO_OWN_CALLS, {});
  const reply = relay.nextRound();
  if (statusCode === 200) relay.passWhole(text);
  if (!reply.isWhole) {
    const errorBody = harmlessLine(errorTextIn(statusCode, text)).slice(0, ERROR_CHARACTERS);
    throw new Error(`status ${statusCode}, ${errorBody || 'with no completion'}`);
  }
  const counted = OVERHEAD.prompt + sum(messages, (message) => counter.message(readStored(JSON.stringify(message))));
  return { counted, reported: reply.usage?.prompt };
}

const SMALL_WINDOW = 4096;
/** In a short prompt, a chat template's own text can come to this much. */
const TOLERATED_RATIO = 1.15;
/** No tokenizer needs this much fewer tokens for English. */
const LOWEST_RATIO = 0.6;

export function judgeWindow({ kind, window, served }: ModelInfo): Finding {
  const { label, raiseWindow } = SERVERS[kind];
  if (window === undefined) {
    const advice = "Set PLEAT_CONTEXT_WINDOW to the model's window, in tokens.";
    return fault('Window', `it is unknown, since ${label} does not tell it, so Pleat cannot make prompts fit`, advice);
  }
  if (served !== undefined && window > served) {
    const text = `the config sets ${grouped(window)} tokens, but ${label} serves ${grouped(served)}`;
    return fault('Window', text, `Lower or remove that setting, or raise the server's window. ${raiseWindow(window)}`);
  }
  const source = served === undefined ? 'which the server does not confirm' : `of ${grouped(served)} that are served`;
  const text = `${grouped(window)} tokens, ${served === window ? 'as served' : source}`;
  if (window > SMALL_WINDOW) return ok('Window', text);
  const advice =
    served !== undefined && served > window ? 'Raise or remove the window in the config.' : raiseWindow(ROOMY_WINDOW);
  return note('Window', `${text}: little of a chat stays word for word`, advice);
}

export function judgeCount({ counted, reported }: Count, { window, served }: ModelInfo): Finding {
  if (reported === undefined) {
    const advice = 'If long chats overflow, set PLEAT_CONTEXT_WINDOW a fifth below the real window.';
    return note('Count', "the server reports no usage, so Pleat's count cannot be checked or corrected", advice);
  }
  const text = `Pleat counts ${grouped(counted)} tokens where the server counts ${grouped(reported)}`;
  const ratio = reported / counted;
  if (ratio < LOWEST_RATIO) {
    const advice = "Raise the server's window, or set PLEAT_CONTEXT_WINDOW to the one that it really has.";
    return fault('Count', `${text}, so the server seems to cut prompts silently`, advice);
  }
  if (ratio <= 1) return ok('Count', text);
  if (ratio <= TOLERATED_RATIO) {
    return note('Count', text, "Nothing to do: Pleat corrects its count from the server's usage in each chat.");
  }
  const risk = `${text}, so a long chat may overflow before Pleat has corrected its count`;
  if (served === undefined || window === undefined) {
    return note('Count', risk, `Set PLEAT_CONTEXT_WINDOW to ${Math.floor(100 / ratio)}% of the real window, or less.`);
  }
  if (window * ratio <= served) return ok('Count', `${text}, and the window in the config leaves room for that`);
  // A little under the measured share, which differs from one text to the next.
  return fault('Count', risk, `Set PLEAT_CONTEXT_WINDOW=${Math.floor((0.95 * served) / ratio)}.`);
}

const ADVICE =
  'Set PLEAT_SUMMARY_MODEL (summary.model) to a model that the server has and that follows instructions, ' +
  'or to none. Until then chats work, with digests in the place of chapters.';

async function trySummary(profile: Profile, upstreams: Upstreams, chat: SummaryModel): Promise<Finding> {
  const transcript = await sampleFor(chat.window, counterFor(chat.model));
  const range = { from: 0, to: transcript.length };
  const allowance = Math.min(profile.summary.maxTokens, profile.summary.share * chat.window);
  const summaryModel = await summaryModelOf(
    { key: '', transcript, wanted: [range], profile, chat, allowance },
    upstreams,
  );
  const entries = messageEntries(transcript, range);
  const began = performance.now();
  try {
    const request = { summaryModel, entries, profile, allowance, note: '', onSpent: (): void => {} };
    const { story } = await summarise({ ...request, kind: 'chapter' }, AbortSignal.timeout(TIMEOUT_MS));
    if (story === '') {
      const text = `${summaryModel.model} cannot be relied on for a story, so only the sentences that it points to are used`;
      return note('Summaries', text, 'For stories, set PLEAT_SUMMARY_MODEL (summary.model) to a larger model.');
    }
    return ok('Summaries', `${summaryModel.model} wrote one in ${((performance.now() - began) / 1000).toFixed(1)} s`);
  } catch (error) {
    const outlook = error instanceof Unusable ? '. Pleat stops asking a model that keeps doing so' : '';
    return fault('Summaries', `${summaryModel.model} wrote none: ${causeOf(error)}${outlook}`, ADVICE);
  }
}

/** Has each model that some profile uses for summaries write one. */
export async function* examineSummaries(
  { profiles }: Config,
  upstreams: Upstreams,
  chat: SummaryModel,
): AsyncGenerator<Finding> {
  if (!writesSummaries(profiles.default)) yield ok('Summaries', 'the settings ask for none from a model');
  const all = [profiles.default, ...profiles.names.flatMap((name) => profiles.find(name) ?? [])];
  const tried = new Set<string>();
  for (const profile of all.filter(writesSummaries)) {
    const writer = JSON.stringify([profile.summary.upstream, profile.summary.model]);
    if (!tried.has(writer)) yield await trySummary(profile, upstreams, chat);
    tried.add(writer);
  }
}
