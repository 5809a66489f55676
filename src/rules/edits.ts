import { type Document, isMap, isNode, isScalar, isSeq, YAMLMap, YAMLSeq } from 'yaml';
import { keyIn } from '../config/yaml.js';
import { Refusal } from '../support/api-error.js';
import { placeOf, type RuleGroup } from './groups.js';

/** A rule is named by its group and its place there, from 0. */
export type RuleEdit =
  | { action: 'addGroup'; group: string; enabled?: boolean; profiles?: readonly string[]; rules?: readonly string[] }
  | { action: 'switchGroup'; group: string; enabled: boolean }
  | { action: 'setProfiles'; group: string; profiles: readonly string[] }
  | { action: 'deleteGroup'; group: string }
  | { action: 'addRule'; group: string; text: string }
  | { action: 'editRule'; group: string; index: number; text: string }
  | { action: 'moveRule'; group: string; index: number; to: string; position?: number }
  | { action: 'deleteRule'; group: string; index: number };

const SHARED = 'That part of the rules file is a YAML alias. Change it in an editor.';

/** The list under `key`, made if it is absent or blank. */
function listIn(map: YAMLMap, key: string): YAMLSeq {
  const found: unknown = map.get(keyIn(map, key), true);
  if (isSeq(found)) {
    if (found.items.length === 0) found.flow = false;
    // The parser gives the first item's comment to the list, where it would not follow that item.
    const [first] = found.items;
    if (isNode(first) && found.commentBefore) [first.commentBefore, found.commentBefore] = [found.commentBefore, null];
    return found;
  }
  if (found && !isScalar(found)) throw new Refusal('conflict', SHARED);
  const list = new YAMLSeq();
  if (isScalar(found)) list.commentBefore = found.commentBefore ?? found.comment;
  if (isScalar(found) && found.value) list.add(found.value);
  map.set(keyIn(map, key), list);
  return list;
}

/** A comment above the first item is about the list as often as about the item, so it stays. */
function deleteFrom(list: YAMLSeq, index: number): void {
  const [gone] = list.items.splice(index, 1);
  if (index === 0 && isNode(gone)) list.commentBefore = gone.commentBefore;
}

/** Changes the document itself, so that its comments stay. `groups` is what it holds before. */
export function applyEdit(document: Document, groups: readonly RuleGroup[], edit: RuleEdit): void {
  const root = isMap(document.contents) ? document.contents : new YAMLMap();
  document.contents = root;
  const all = listIn(root, 'groups');
  const place = placeOf(groups, edit.group);
  if (edit.action === 'addGroup') {
    if (place >= 0) throw new Refusal('conflict', `There is a group "${edit.group}" already.`);
    const { group, enabled = true, profiles = [], rules = [] } = edit;
    all.add(
      document.createNode({ name: group, enabled: `${enabled}`, ...(profiles.length > 0 && { profiles }), rules }),
    );
    return;
  }

  const named = (name: string): YAMLMap => {
    const node = all.items[placeOf(groups, name)];
    if (!node) throw new Refusal('missing', `There is no group "${name}".`);
    if (!isMap(node)) throw new Refusal('conflict', SHARED);
    return node;
  };
  const group = named(edit.group);
  if ('index' in edit && groups[place]?.rules[edit.index] === undefined) {
    throw new Refusal('missing', `The group "${edit.group}" has no rule at place ${edit.index}.`);
  }
  switch (edit.action) {
    case 'switchGroup':
      group.set(keyIn(group, 'enabled'), `${edit.enabled}`);
      break;
    case 'setProfiles':
      Object.assign(listIn(group, 'profiles'), { items: [...edit.profiles], flow: true });
      break;
    case 'deleteGroup':
      if (groups[place]?.rules.length) {
        throw new Refusal('conflict', `The group "${edit.group}" still has rules. Move or delete them first.`);
      }
      deleteFrom(all, place);
      break;
    case 'addRule':
      listIn(group, 'rules').add(edit.text);
      break;
    case 'editRule':
      listIn(group, 'rules').set(edit.index, edit.text);
      break;
    case 'moveRule': {
      const target = listIn(named(edit.to), 'rules').items;
      const moved = listIn(group, 'rules').items.splice(edit.index, 1);
      target.splice(edit.position ?? target.length, 0, ...moved);
      break;
    }
    case 'deleteRule':
      deleteFrom(listIn(group, 'rules'), edit.index);
  }
}

/** Gives the file this group, in place of any of the same name. */
export function putGroup(document: Document, groups: readonly RuleGroup[], { name, ...rest }: RuleGroup): void {
  const place = placeOf(groups, name);
  applyEdit(document, [], { action: 'addGroup', group: name, ...rest });
  if (place < 0 || !isMap(document.contents)) return;
  const { items } = listIn(document.contents, 'groups');
  items[place] = items.pop();
}
