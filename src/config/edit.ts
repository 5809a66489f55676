import { isDeepStrictEqual } from 'node:util';
import { type Document, isMap, isNode, isScalar, YAMLMap } from 'yaml';
import { isTree, type Tree } from './validate.js';
import { joined, keyIn } from './yaml.js';

/** Changes to a config document, which keep its comments and the way it spells its keys. */

/** Each value that is no section, with its path. */
function leavesOf(value: unknown, path: readonly string[] = []): [readonly string[], unknown][] {
  if (!isTree(value)) return value === undefined ? [] : [[path, value]];
  return Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, [...path, key]));
}

/** The section at `path`, made if need be. */
function sectionAt(document: Document, path: readonly string[]): YAMLMap {
  let map = isMap(document.contents) ? document.contents : new YAMLMap();
  document.contents = map;
  for (const name of path) {
    const key = keyIn(map, name);
    const inner: unknown = map.get(key, true);
    if (isMap(inner)) {
      map = inner;
      continue;
    }
    // A section that was blank, or an alias, which gets a copy of its own.
    const old: unknown = map.toJS(document)[String(key)];
    const section = document.createNode(isTree(old) ? old : {}) as YAMLMap;
    if (isNode(inner)) section.commentBefore = inner.commentBefore ?? inner.comment;
    map.set(key, section);
    map = section;
  }
  return map;
}

/** Puts the settings in, and gives the paths of those that had another value there. */
export function putSettings(document: Document, settings: Tree): string[] {
  const replaced: string[] = [];
  for (const [path, value] of leavesOf(settings)) {
    const map = sectionAt(document, path.slice(0, -1));
    const key = keyIn(map, path.at(-1) ?? '');
    const old: unknown = map.toJS(document)[String(key)];
    if (isDeepStrictEqual(old, value)) continue;
    if (old !== undefined && old !== null) replaced.push(path.join('.'));
    // A section written as `{}` would put all that it gains on one line.
    if (map.items.length === 0) map.flow = false;
    map.set(key, value);
  }
  return replaced;
}

export function dropSetting(document: Document, path: readonly string[]): void {
  const map = sectionAt(document, path.slice(0, -1));
  const key = keyIn(map, path.at(-1) ?? '');
  const at = map.items.findIndex((pair) => (isScalar(pair.key) ? pair.key.value : pair.key) === key);
  if (at < 0) return;
  const [gone] = map.items.splice(at, 1);
  // The lines above it may be other settings that are commented out.
  const comment = isNode(gone?.key) && gone.key.commentBefore;
  const next = map.items[at]?.key;
  if (comment && isNode(next)) next.commentBefore = joined(comment, next.commentBefore);
  else if (comment) map.comment = joined(comment, map.comment);
}
