#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { addServeCommand } from './serve.js';

const { version, description }: { version: string; description: string } = createRequire(import.meta.url)(
  '../../package.json',
);

const program = new Command('pleat')
  .description(description)
  .version(version)
  .option('-c, --config <file>', 'the YAML file of settings (default: pleat.yaml, if there is one)')
  .configureHelp({ showGlobalOptions: true });
addServeCommand(program);

try {
  await program.parseAsync();
} catch (error) {
  console.error(`pleat: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
