import type { Config } from '../../config/load.js';
import { modelOn, type SummaryModel } from '../../summarizer/model.js';
import { ApiError } from '../../support/api-error.js';
import { SERVERS } from '../../upstream/servers.js';
import type { Upstream } from '../../upstream/upstream.js';
import type { Upstreams } from '../../upstream/upstreams.js';
import { type Finding, fault, messageOf, note, ok } from './finding.js';
import { examineSummaries, judgeCount, judgeWindow, measureCount } from './model.js';

const NAME_A_MODEL = 'Run pleat doctor --model NAME with the model that you chat with.';
/** Among a local server's models, those that cannot chat. */
export const NO_CHAT_MODEL = /embed|rerank|minilm|bge-|whisper/i;

interface Visit {
  readonly finding: Finding;
  /** False if there is no use in sending it a chat. */
  readonly isUsable: boolean;
  /** The model to try if none is named. */
  readonly model?: string | undefined;
}

function judgeRefusal(upstream: Upstream, error: unknown): Visit {
  const status = error instanceof ApiError && error.code === 'no_model_list' ? error.status : undefined;
  if (status === 401 || status === 403) {
    const where = upstream.name === 'default' ? 'PLEAT_UPSTREAM_KEY' : `the key of the upstream "${upstream.name}"`;
    const finding = upstream.holdsKey
      ? fault('Upstream', `${upstream.url} refuses the key that Pleat holds (status ${status})`, `Correct ${where}.`)
      : note('Upstream', `${upstream.url} wants a key, which clients must send`, `To check more, set ${where}.`);
    return { finding, isUsable: false };
  }
  const advice = status
    ? 'If the URL is right and the server just has no such list, name a model with --model.'
    : 'Start the server, or correct its URL in --upstream, PLEAT_UPSTREAM or the config file.';
  return { finding: fault('Upstream', messageOf(error), advice), isUsable: status !== undefined };
}

async function visit(upstream: Upstream): Promise<Visit> {
  try {
    const [listed, { kind, model: loaded }] = await Promise.all([upstream.listModels({}), upstream.survey()]);
    const { label, local } = SERVERS[kind];
    const text = `${upstream.url} is ${label}, and lists ${listed.length} ${listed.length === 1 ? 'model' : 'models'}`;
    if (listed.length === 0) return { finding: fault('Upstream', text, 'Download or load a model.'), isUsable: false };
    // A hosted server bills for a model, so among several none is chosen unasked.
    const names = local || listed.length === 1 ? [loaded, ...listed.map(({ id }) => id)] : [];
    const model = names.find((name) => name && !NO_CHAT_MODEL.test(name));
    return { finding: ok('Upstream', text), isUsable: true, model };
  } catch (error) {
    return judgeRefusal(upstream, error);
  }
}

/** Gives the model if it answers. */
async function* examineModel(upstream: Upstream, model: string): AsyncGenerator<Finding, SummaryModel | undefined> {
  const info = await upstream.describe(model, {});
  const summaryModel = await modelOn(upstream, model);
  try {
    const count = await measureCount(summaryModel);
    yield ok('Model', `${model} answers`);
    yield judgeWindow(info);
    yield judgeCount(count, info);
    return summaryModel;
  } catch (error) {
    yield fault('Model', `${model} gave no answer: ${messageOf(error)}`, `Check the server's log. ${NAME_A_MODEL}`);
    return undefined;
  }
}

/** Each server, and then the named model, or else one of each server's. */
export async function* examineUpstreams(
  config: Config,
  upstreams: Upstreams,
  named: string | undefined,
): AsyncGenerator<Finding> {
  try {
    await upstreams.first();
  } catch (error) {
    return yield fault('Upstream', 'none is named, and none was found', messageOf(error));
  }
  const home = named === undefined ? undefined : await upstreams.forModel(named);
  let first: SummaryModel | undefined;
  for (const upstream of await upstreams.all()) {
    const { finding, isUsable, model: offered } = await visit(upstream);
    const needsNoList = upstream === home && isUsable && finding.level === 'fault';
    yield needsNoList ? note('Upstream', finding.text, 'Chats need no list, so the model is tried.') : finding;
    if (!isUsable || (home && upstream !== home)) continue;
    const model = named ?? offered;
    if (model !== undefined) {
      const summaryModel = yield* examineModel(upstream, model);
      first ??= summaryModel;
    } else if (finding.level === 'ok') {
      yield note('Model', 'none was tried, so the window, the count and summaries are unchecked', NAME_A_MODEL);
    }
  }
  if (first) yield* examineSummaries(config, upstreams, first);
}
