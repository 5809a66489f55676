import type { Command } from 'commander';
import { plan } from '../compaction/plan.js';
import { NO_RESERVE } from '../compaction/state.js';
import type { Profile } from '../config/profile.js';
import { wordingFor } from '../config/wording.js';
import { type ChatRequest, outputLimit } from '../formats/chat-completions/request.js';
import { conversationOf } from '../messages/conversation.js';
import { chooseProfile, profileOfModel } from '../pipeline/options.js';
import { sum } from '../support/numbers.js';
import { counterFor, OVERHEAD } from '../tokens/counter.js';
import { readConversation } from './fit/read.js';
import { asJson, asText, type Report } from './fit/report.js';
import { configFor, withSettingFlags } from './options.js';

/** The plan for a conversation that the proxy sees for the first time. */
function reportOn(request: ChatRequest, profile: Profile, window: number): Report {
  const { messages } = request;
  const counter = counterFor(request.fields.model);
  const tools = counter.tools(request.tools);
  const tokens = OVERHEAD.prompt + tools + sum(messages, (message) => counter.message(message));
  const planned = plan({
    conversation: conversationOf(messages),
    tools,
    window,
    outputLimit: outputLimit(request),
    profile,
    counter,
    wording: wordingFor(profile.prompts, window),
    // Nothing is recalled here, but the proxy folds far enough to leave room for it.
    reserve: { ...NO_RESERVE, forRecall: ['auto', 'push'].includes(profile.recall.mode) },
  });
  return { profile, window, before: { messages: messages.length, tokens }, plan: planned };
}

async function fit(file: string, _options: unknown, command: Command): Promise<void> {
  const config = configFor(command);
  const { contextWindow, limits, policy } = config.settings;
  if (contextWindow === null) throw new Error("give the model's window in tokens, such as --window 8192");
  const request = await readConversation(file, limits);
  const flags = command.optsWithGlobals<{ mode?: string; policy?: string; json?: boolean }>();
  const profile = chooseProfile(
    config,
    {
      profile: flags.mode ? config.profiles.default : undefined,
      policy: flags.policy ? policy : undefined,
      recall: undefined,
    },
    [profileOfModel(config, request.fields.model)],
  );
  console.log((flags.json ? asJson : asText)(reportOn(request, profile, contextWindow)));
}

export function addFitCommand(program: Command): void {
  const command = program
    .command('fit')
    .description('show what would be sent for a conversation, without a server')
    .argument('<file>', 'a request body, a JSON array of messages or JSON Lines; - for standard input');
  withSettingFlags(command, 'window', 'policy', 'mode')
    .option('--json', 'print the figures and the messages as JSON')
    .action(fit);
}
