#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { addDemoCommand } from './demo/command.js';
import { addDoctorCommand } from './doctor/command.js';
import { addEvalCommand } from './eval.js';
import { addFitCommand } from './fit.js';
import { addMemoryCommands } from './memory.js';
import { addOpenCommand } from './open.js';
import { addServeCommand } from './serve.js';
import { addSessionsCommand, withKeyLast } from './sessions/command.js';
import { addSetupCommands } from './setup.js';

const { version, description }: { version: string; description: string } = createRequire(import.meta.url)(
  '../../package.json',
);

const program = new Command('pleat')
  .description(description)
  .version(version)
  .option('-c, --config <file>', 'the YAML file of settings (default: pleat.yaml, if there is one)')
  .configureHelp({ showGlobalOptions: true });
addServeCommand(program);
addFitCommand(program);
addEvalCommand(program);
addOpenCommand(program);
addDoctorCommand(program);
addDemoCommand(program);
addSessionsCommand(program);
addMemoryCommands(program);
addSetupCommands(program);

try {
  await program.parseAsync(withKeyLast(process.argv));
} catch (error) {
  console.error(`pleat: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
