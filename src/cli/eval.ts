import { type Command, InvalidArgumentError } from 'commander';
import { formatOption, withSettingFlags } from './options.js';

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Allowed: a whole number from 1.');
  return Number(text);
}

export function addEvalCommand(program: Command): void {
  const command = program
    .command('eval')
    .description('measure what reaches the model under each policy, on conversations of your own')
    .argument('<folder>', 'JSON files, each with "messages" and perhaps "tools" and "questions"; or one such file');
  withSettingFlags(command, 'window', 'policy', 'mode', 'upstream', 'summary-model', 'log-level')
    .addOption(formatOption())
    .option('--ask', "also let the upstream's model answer the questions, and score its answers")
    .option('--model <name>', 'the model to ask, and to count tokens for')
    .option('--questions <count>', 'use at most this many questions of each conversation', count)
    .option('--reply-tokens <count>', "each request's max_tokens", count, 256)
    .option('--json', 'print the figures as JSON')
    .action(async (folder: string) => (await import('./eval/run.js')).runEval(folder, command));
}
