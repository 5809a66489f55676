import type { z } from 'zod';
import { shortHash } from '../support/hash.js';
import { POLICIES, type Profile, type ProfileSettings, profileSchema } from './profile.js';
import type { Settings } from './schema.js';
import { ConfigError, merge, respell, type Tree, validate } from './validate.js';

/** The built-in profiles, as what each changes. */
export const MODES = {
  auto: {},
  compact: {
    fold: { keepTurns: 3, early: { budget: 0.3, start: 0.25, share: 0.8 } },
    summary: { maxFacts: 15, maxTopics: 8, digestCharacters: 1000 },
  },
  balanced: {
    fold: { keepTurns: 6, early: { budget: 0.4, start: 0.4, share: 0.65 } },
    summary: { maxFacts: 30, maxTopics: 15, digestCharacters: 2000 },
  },
  detail: {
    fold: { keepTurns: 10, early: { budget: 0.5, start: 0.6, share: 0.5 } },
    summary: { maxFacts: 50, maxTopics: 25, digestCharacters: 4000 },
  },
  story: {
    fold: { start: 0.9, target: 0.6, keepOpening: 0.2 },
    summary: { share: 0.25, maxFacts: 60, maxTopics: 0, genre: 'story' },
    chapters: { every: 9, lag: 65 },
    // So many seldom gather, so chapters are bound only when they outgrow their room.
    arcs: { every: 24, ratio: 0.5 },
    recall: { share: 0.1 },
  },
} as const satisfies Record<string, z.input<typeof profileSchema>>;

/** The modes and the user's profiles, by name in any letter case. */
export class Profiles {
  readonly #byName = new Map<string, Profile>();
  readonly #default: string;

  constructor(settings: Settings) {
    const base = Object.fromEntries(Object.entries(settings).filter(([key]) => key in profileSchema.shape));
    for (const [name, changes] of Object.entries(MODES)) this.#add(name, merge(base, changes));
    const names = Object.keys(settings.profiles);
    for (const name of names) {
      if (names.find((other) => other.toLowerCase() === name.toLowerCase()) !== name) {
        throw new ConfigError(`profiles.${name}: it differs from an earlier name only in letter case`);
      }
      if ([...Object.keys(MODES), ...POLICIES].includes(name.toLowerCase())) {
        throw new ConfigError(`profiles.${name}: that name is taken by a mode or a policy. Extend it under another`);
      }
      this.#define(name, settings.profiles, []);
    }
    this.#default = this.require(settings.mode, 'mode').name;
  }

  get default(): Profile {
    return this.require(this.#default, 'mode');
  }

  get names(): string[] {
    return [...this.#byName.values()].map((profile) => profile.name);
  }

  find(name: string): Profile | undefined {
    return this.#byName.get(name.trim().toLowerCase());
  }

  /** The profile that the setting `where` names. */
  require(name: string, where: string): Profile {
    const profile = this.find(name);
    if (!profile) throw new ConfigError(`${where}: there is no profile "${name}". Allowed: ${this.names.join(', ')}`);
    return profile;
  }

  /** Gives each profile the wording of its namesake in `other`. A request under way keeps the profile that it has. */
  takePrompts(other: Profiles): void {
    for (const profile of [...this.#byName.values()]) {
      const { prompts } = other.find(profile.name) ?? profile;
      this.#add(profile.name, { ...settingsOf(profile), prompts });
    }
  }

  #define(name: string, all: Settings['profiles'], children: readonly string[]): void {
    const { extends: parentName, ...changes } = all[name] ?? { extends: 'auto' };
    if (children.includes(name)) throw new ConfigError(`profiles.${name}.extends: it ends up extending itself`);
    const userParent = Object.keys(all).find((other) => other.toLowerCase() === parentName.toLowerCase());
    if (userParent) this.#define(userParent, all, [...children, name]);
    const parent = settingsOf(this.require(parentName, `profiles.${name}.extends`));
    this.#add(name, merge(parent, respell(profileSchema, changes) as Tree));
  }

  #add(name: string, values: Tree): void {
    const settings = validate(profileSchema, values, (path) => ['profiles', name, path].filter(Boolean).join('.'));
    this.#byName.set(name.toLowerCase(), { ...settings, name, hash: shortHash(JSON.stringify([name, settings])) });
  }
}

function settingsOf({ name, hash, ...settings }: Profile): ProfileSettings {
  return settings;
}
