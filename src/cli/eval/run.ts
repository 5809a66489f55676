import type { Command } from 'commander';
import { POLICIES } from '../../config/profile.js';
import type { Settings } from '../../config/schema.js';
import type { Client } from '../../eval/client.js';
import { evaluate, evaluateEvidence, type Trial, windowOfModel } from '../../eval/evaluate.js';
import { readSamples, shortestFirst, thinned } from '../../eval/samples.js';
import type { WireFormat } from '../../formats/format.js';
import { openLog } from '../../support/log.js';
import { counterFor } from '../../tokens/counter.js';
import { configFor } from '../options.js';
import { ProgressBar } from './progress.js';
import { asText, type Report } from './report.js';

const USUAL_WINDOW = 8192;

interface Flags {
  readonly ask?: boolean;
  readonly model?: string;
  readonly policy?: string;
  readonly upstream?: string;
  readonly questions?: number;
  readonly replyTokens: number;
  readonly logLevel?: string;
  readonly format?: WireFormat;
  readonly json?: boolean;
}

function checkFlags({ ask, model, upstream }: Flags, settings: Settings): void {
  if (!ask && upstream) throw new Error('--upstream is used only with --ask');
  if (ask && !model) throw new Error('--ask needs the name of a model, such as --model qwen3:8b');
  if (ask && !settings.upstream && settings.upstreams.length === 0) {
    throw new Error("--ask needs the model's server, such as --upstream http://127.0.0.1:11434");
  }
}

async function windowFor({ ask }: Flags, settings: Settings, client: Client): Promise<number> {
  if (!ask) return settings.contextWindow ?? USUAL_WINDOW;
  const served = await windowOfModel(settings, client);
  const window = settings.contextWindow ?? served;
  if (window === undefined) throw new Error("the server does not tell the model's window. Give it, as --window 8192");
  return window;
}

async function reportOn(folder: string, command: Command, bar: ProgressBar, signal: AbortSignal): Promise<Report> {
  const flags = command.optsWithGlobals<Flags>();
  const { settings, profiles } = configFor(command);
  checkFlags(flags, settings);
  const whole = await readSamples(folder, settings.limits, flags.format);
  const model = flags.model ?? 'any';
  const most = flags.questions ?? Number.POSITIVE_INFINITY;
  const samples = whole.map((sample) => shortestFirst(thinned(sample, most), counterFor(model)));
  const asks = flags.ask === true;
  if (asks && samples.every(({ questions }) => questions.length === 0)) {
    throw new Error(`${folder}: no conversation has "questions", so there is nothing to ask`);
  }
  const client = {
    model,
    replyTokens: flags.replyTokens,
    log: await openLog({ logLevel: flags.logLevel ? settings.logLevel : 'error' }),
    signal,
  };
  const window = await windowFor(flags, settings, client);
  const trial: Trial = {
    ...client,
    samples,
    settings,
    window,
    asks,
    variants: (flags.policy ? [settings.policy] : POLICIES).map((policy) => ({ policy, profile: profiles.default })),
    onProgress: (done, total, label) => bar.show(done, total, label),
  };
  const results = await evaluate(trial);
  const evidenceAlone = asks ? await evaluateEvidence(trial) : null;
  return { window, conversations: samples.length, model: asks ? model : null, results, evidenceAlone };
}

export async function runEval(folder: string, command: Command): Promise<void> {
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
  const bar = new ProgressBar(process.stderr);
  try {
    const report = await reportOn(folder, command, bar, stop.signal).finally(() => bar.clear());
    console.log(command.opts<Flags>().json ? JSON.stringify(report, null, 2) : asText(report));
  } catch (error) {
    throw stop.signal.aborted ? new Error('stopped before the end') : error;
  }
}
