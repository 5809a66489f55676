import type { Command } from 'commander';
import { withSettingFlags } from '../options.js';

export function addDoctorCommand(program: Command): void {
  withSettingFlags(program.command('doctor'))
    .description('check the config, the store and the model server, and say how to mend each fault')
    .option('--model <name>', 'the chat model to try (default: one that a local server offers)')
    .action(async (options: { model?: string }, command: Command) =>
      (await import('./run.js')).runDoctor(command, options.model),
    );
}
