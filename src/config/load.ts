import { existsSync, readFileSync } from 'node:fs';
import { parse, YAMLParseError } from 'yaml';
import { type Layer, layerOf } from './environment.js';
import { Profiles } from './profiles.js';
import { type Settings, settingsSchema } from './schema.js';
import { ConfigError, isTree, merge, respell, type Tree, validate } from './validate.js';

const DEFAULT_FILE = 'pleat.yaml';

export interface Config {
  readonly settings: Settings;
  readonly profiles: Profiles;
  /** The YAML file that was read, if any. */
  readonly file: string | undefined;
}

export interface Sources {
  readonly env: NodeJS.ProcessEnv;
  readonly file?: string | undefined;
  readonly flags?: Layer;
}

/** Flags over the environment over the YAML file over the defaults. */
export function loadConfig({ env, flags, file: named }: Sources): Config {
  const file = named || env.PLEAT_CONFIG || (existsSync(DEFAULT_FILE) ? DEFAULT_FILE : undefined);
  const layers = [layerOf(env), ...(flags ? [flags] : [])];
  const values = layers.reduce((under, layer) => merge(under, layer.values), file ? readFile(file, env) : {});
  const nameOf = (path: string): string =>
    layers.findLast((layer) => layer.names[path])?.names[path] ?? [file, path].filter(Boolean).join(': ');
  return { ...configOf(values, nameOf), file };
}

/** Checks settings that are given as a tree, with the names that they refer to. */
export function configOf(values: Tree, nameOf: (path: string) => string = String): Config {
  const settings = validate(settingsSchema, values, nameOf);
  const profiles = new Profiles(settings);
  for (const list of ['keys', 'upstreams'] as const) {
    for (const [index, { profile }] of settings[list].entries()) {
      if (profile) profiles.require(profile, `${list}[${index}].profile`);
    }
  }
  for (const [model, name] of Object.entries(settings.modelProfiles)) profiles.require(name, `modelProfiles.${model}`);
  checkSummaryServers(settings, profiles);
  return { settings, profiles, file: undefined };
}

function checkSummaryServers(settings: Settings, profiles: Profiles): void {
  const known = [...(settings.upstream ? ['default'] : []), ...settings.upstreams.map(({ name }) => name)];
  for (const name of profiles.names) {
    const wanted = profiles.find(name)?.summary.upstream;
    if (!wanted || known.includes(wanted)) continue;
    const allowed = known.join(', ') || 'the name of an entry under upstreams';
    throw new ConfigError(`summary.upstream of ${name}: there is no upstream "${wanted}". Allowed: ${allowed}`);
  }
}

function readFile(file: string, env: NodeJS.ProcessEnv): Tree {
  // A value that is all `${NAME}` comes from the environment, so that keys need not be written down.
  const expand = (_key: unknown, value: unknown): unknown => {
    const name = typeof value === 'string' ? /^\$\{(\w+)\}$/.exec(value)?.[1] : undefined;
    if (name && !env[name]) throw new Error(`it refers to the variable ${name}, which is not set`);
    return name ? env[name] : value;
  };
  let document: unknown;
  try {
    document = parse(readFileSync(file, 'utf8'), expand) ?? {};
  } catch (error) {
    // Only the first line: the parser goes on to quote the source, which may hold a key.
    const cause = error instanceof YAMLParseError ? error.message.split(':\n')[0] : (error as Error).message;
    throw new ConfigError(`${file}: ${cause}`);
  }
  if (!isTree(document)) throw new ConfigError(`${file}: it must hold settings as "name: value" lines`);
  return respell(settingsSchema, document) as Tree;
}
