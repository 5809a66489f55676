import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Logger } from 'pino';
import { stringify } from 'yaml';
import { dropSetting, putSettings } from './edit.js';
import { causeOf, replaceFile, savedLike } from './files.js';
import { type Config, configFrom, DEFAULT_FILE, REFERENCE, textIn } from './load.js';
import { ConfigError, type Tree } from './validate.js';
import type { PromptSettings, Wording } from './wording.js';
import { documentOf, textOf } from './yaml.js';

/** One `prompts` section of the config. */
export interface PromptSection {
  /** Null for the top level, which all modes share. */
  readonly profile: string | null;
  /** In force. */
  readonly prompts: PromptSettings;
  /** What holds where the section says nothing. */
  readonly inherited: PromptSettings;
}

const DEFAULTS: PromptSettings = { style: 'auto', text: {} };

/** The top level's, then that of each of the user's profiles. */
export function promptSections({ settings, profiles }: Config): PromptSection[] {
  const promptsOf = (name: string): PromptSettings => profiles.require(name, 'profile').prompts;
  return [
    { profile: null, prompts: promptsOf('auto'), inherited: DEFAULTS },
    ...Object.entries(settings.profiles).map(([profile, { extends: parent }]) => ({
      profile,
      prompts: promptsOf(profile),
      inherited: promptsOf(parent),
    })),
  ];
}

const pathOf = ({ profile }: PromptSection): string[] => (profile ? ['profiles', profile, 'prompts'] : ['prompts']);

const nested = (path: readonly string[], value: unknown): Tree =>
  path.reduceRight((inner, key) => ({ [key]: inner }), value) as Tree;

/** `wanted`, with what it inherits. */
export function completed({ inherited }: PromptSection, { style, text }: PromptSettings): PromptSettings {
  return { style, text: { ...inherited.text, ...text } };
}

/** The lines that give a section these prompts. */
export function promptsYaml(section: PromptSection, { style, text }: PromptSettings): string {
  const own = Object.entries(text).filter(([name, value]) => value !== section.inherited.text[name as keyof Wording]);
  const prompts = own.length > 0 ? { style, text: Object.fromEntries(own) } : { style };
  return stringify(nested(pathOf(section), prompts), { lineWidth: 0 });
}

/** The config's text with only what differs from the prompts in force changed, so that others' edits to it stay. */
function withPrompts(before: string, file: string, section: PromptSection, wanted: PromptSettings): string {
  const document = documentOf(before, file);
  const { prompts, inherited } = section;
  const change = (inside: string[], valueIn: (prompts: PromptSettings) => string | undefined): void => {
    const [path, value] = [[...pathOf(section), ...inside], valueIn(wanted)];
    if (value === valueIn(prompts)) return;
    // It would be filled in, and could carry a key of this machine into a prompt.
    if (REFERENCE.test(value ?? '')) throw new ConfigError(`${inside.join('.')} may not refer to a variable`);
    if (value === valueIn(inherited)) dropSetting(document, path);
    else putSettings(document, nested(path, value));
  };
  change(['style'], ({ style }) => style);
  for (const name of Object.keys({ ...prompts.text, ...wanted.text }) as (keyof Wording)[]) {
    change(['text', name], ({ text }) => text[name]);
  }
  return textOf(document, before);
}

/** Where changes go: the file that was read, else the one that the next start will find. */
export function configFileOf({ sources }: Config): string | undefined {
  return sources && resolve(sources.file ?? DEFAULT_FILE);
}

/** Writes a section into the config file, then puts it in force. Throws a ConfigError, with nothing changed. */
export async function savePrompts(config: Config, section: PromptSection, wanted: PromptSettings): Promise<void> {
  const file = configFileOf(config);
  if (!file || !config.sources) throw new ConfigError('This Pleat reads no config file');
  const text = withPrompts(textIn(file), file, section, completed(section, wanted));
  const { profiles } = configFrom(text, { ...config.sources, file });
  await savedLike(file, text)
    .then((saved) => replaceFile(file, saved))
    .catch((error: unknown) => {
      throw new ConfigError(`${file} cannot be written: ${causeOf(error)}`);
    });
  config.profiles.takePrompts(profiles);
}

/** Keeps the wording in step with the config file, so that what one replica saves holds on all that share it. */
export class LiveWording {
  readonly #config: Config;
  readonly #log: Logger;
  #stamp: string | undefined;

  constructor(config: Config, log: Logger) {
    this.#config = config;
    this.#log = log;
  }

  /** Never fails: the last good wording stays. Every chat calls it, and a blocking `stat` costs less than a thread's. */
  refresh(): void {
    const [file, { sources, profiles }] = [configFileOf(this.#config), this.#config];
    if (!file || !sources || !existsSync(file)) return;
    try {
      const stats = statSync(file);
      const stamp = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
      if (!stats.isFile() || stamp === this.#stamp) return;
      this.#stamp = stamp;
      profiles.takePrompts(configFrom(textIn(file), { ...sources, file }).profiles);
    } catch (error) {
      this.#log.warn(`The last good wording stays in force. ${causeOf(error)}`);
    }
  }
}
