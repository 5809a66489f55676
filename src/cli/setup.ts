import type { Command } from 'commander';
import { formatSetup, parseSetup, putRules } from '../admin/setup.js';
import { putSettings } from '../config/edit.js';
import { createFile, replaceFile } from '../config/files.js';
import { configFrom, DEFAULT_FILE, readText, textIn } from '../config/load.js';
import { documentOf, textOf } from '../config/yaml.js';
import { groupsIn } from '../rules/groups.js';
import { configFor } from './options.js';

const DEFAULT_RULES = 'rules.yaml';

interface Options {
  readonly force?: boolean;
}

async function exportSetup(target: string | undefined, { force }: Options, command: Command): Promise<void> {
  const { settings } = configFor(command);
  const { rulesFile } = settings;
  const rules = rulesFile
    ? groupsIn(documentOf(textIn(rulesFile), rulesFile, 'failsafe', console.warn), rulesFile)
    : [];
  const text = formatSetup(settings, rules);
  if (!target) return void process.stdout.write(text);
  if (force) await replaceFile(target, text);
  else if (!(await createFile(target, text))) throw new Error(`${target} exists. Add --force to replace it`);
  console.log(`Wrote ${target}`);
}

/** Nothing is written until both files are known to be valid. */
async function importSetup(source: string, { force }: Options, command: Command): Promise<void> {
  const setup = parseSetup(readText(source), source, console.warn);
  const { env } = process;
  const file = command.optsWithGlobals<{ config?: string }>().config || env.PLEAT_CONFIG || DEFAULT_FILE;
  const before = textIn(file);
  const config = documentOf(before, file);
  const replaced = putSettings(config, setup.settings);
  const rulesFileOf = (): string | null => configFrom(textOf(config, before), { env, file }).settings.rulesFile;
  if (!rulesFileOf() && setup.rules.length > 0) putSettings(config, { rulesFile: DEFAULT_RULES });

  const texts = new Map<string, string>();
  const rulesFile = rulesFileOf();
  if (rulesFile && setup.rules.length > 0) {
    const old = textIn(rulesFile);
    const rules = documentOf(old, rulesFile, 'failsafe');
    replaced.push(...putRules(rules, rulesFile, setup.rules));
    texts.set(rulesFile, textOf(rules, old));
  }
  texts.set(file, textOf(config, before));
  if (replaced.length > 0 && !force) {
    throw new Error(`Nothing was imported: it would replace ${replaced.join(', ')}. Add --force to do so`);
  }
  for (const [path, text] of texts) await replaceFile(path, text);
  console.log(`Wrote ${[...texts.keys()].join(' and ')}. Restart Pleat to use the settings.`);
}

export function addSetupCommands(program: Command): void {
  const setup = program.command('setup').description('take profiles, prompts and rules to another machine');
  setup
    .command('export')
    .description('write the setup, without keys, addresses or folders')
    .argument('[file]', 'where to write it (default: standard output)')
    .option('--force', 'replace the file if it exists')
    .action(exportSetup);
  setup
    .command('import')
    .description('add a setup to the config file and the rules file')
    .argument('<file>', 'a file from "pleat setup export"')
    .option('--force', 'replace settings and rule groups that differ')
    .action(importSetup);
}
