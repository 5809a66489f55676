import type { Command } from 'commander';
import { adminToken, inspectorLink } from '../admin/token.js';
import { originOf } from '../server/origin.js';
import { configFor, withSettingFlags, withStore } from './options.js';

async function open(_options: unknown, command: Command): Promise<void> {
  const { settings } = configFor(command);
  if (settings.port === 0) throw new Error('With port 0 the system chose the port. Name that one with --port.');
  const token = settings.adminToken ?? (await withStore(settings, (store) => adminToken(settings, store)));
  console.log(inspectorLink(originOf(settings.host, settings.port), token));
}

export function addOpenCommand(program: Command): void {
  withSettingFlags(program.command('open'), 'host', 'port', 'data-dir', 'redis-url')
    .description("print the inspector's link, which holds the admin token")
    .action(open);
}
