import { type Command, InvalidArgumentError } from 'commander';

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Allowed: 0 to 65535.');
  return Number(text);
}

export function addDemoCommand(program: Command): void {
  program
    .command('demo')
    .description('play an example conversation without a model, to look at in the inspector')
    .option('--port <number>', 'the port to listen on (default: any free one)', port)
    .action(async (options: { port?: number }) => (await import('./run.js')).runDemo(options.port ?? 0));
}
