import type { VNode } from 'preact';
import type { RuleChange, RulesView } from '../../server/admin/rules.js';
import { counted, sum } from '../../support/numbers.js';
import { change, read } from '../common/api.js';
import { Button } from '../common/button.js';
import { ask, type Question, resumable } from '../common/dialog.js';
import { Check, TextField } from '../common/fields.js';
import { report } from '../common/notices.js';
import type { Resource } from '../common/resource.js';
import { useStill } from '../common/still.js';

type Rule = RulesView['groups'][number]['rules'][number];

interface Props {
  readonly group: RulesView['groups'][number];
  readonly rules: Resource<RulesView>;
  readonly profiles: readonly string[];
}

function apply(edit: RuleChange, version?: string): Promise<unknown> {
  return change('POST', '/rules', { edit, version });
}

function newRule(group: string, text = ''): Question {
  return {
    title: `New rule in ${group}`,
    item: `/rules ${JSON.stringify([group])}`,
    fields: <TextField label="Rule" name="text" value={text} required isPriced />,
    action: 'Save',
    done: 'Saved.',
    async run(values) {
      // The group may have been deleted since the dialog was opened.
      const { groups } = await read<RulesView>('GET', '/rules');
      if (!groups.some(({ name }) => name === group)) await apply({ action: 'addGroup', group });
      return apply({ action: 'addRule', group, text: values('text') });
    },
  };
}

function editing(group: string, index: number, { text, version }: Rule): Question {
  return {
    title: 'Edit rule',
    item: `/rules ${JSON.stringify([group, version])}`,
    fields: <TextField label="Rule" name="text" value={text} required isPriced />,
    action: 'Save',
    done: 'Saved.',
    version,
    instead: { ...newRule(group, text), title: 'Save as a new rule', keepsBoth: true },
    run: (values, { version }) => apply({ action: 'editRule', group, index, text: values('text') }, version),
  };
}

const askForRule = resumable('new rule', newRule);
const askToEdit = resumable('edit rule', editing);

function askToMove(props: Props, index: number, { version }: Rule): void {
  const { name: group } = props.group;
  const others = props.rules.data?.groups.filter(({ name }) => name !== group) ?? [];
  ask({
    title: 'Move the rule to',
    fields: others.map(({ name }, at) => (
      <label key={name} class="check">
        <input type="radio" name="to" value={name} defaultChecked={at === 0} /> {name}
      </label>
    )),
    action: 'Move',
    done: 'Moved.',
    version,
    run: (values, { version }) => apply({ action: 'moveRule', group, index, to: values('to') }, version),
  });
}

function askToDelete(props: Props, index: number, { text, version }: Rule): void {
  ask({
    title: 'Delete this rule?',
    text,
    action: 'Delete',
    isDestructive: true,
    done: 'Rule deleted.',
    version,
    run: (_, { version }) => apply({ action: 'deleteRule', group: props.group.name, index }, version),
  });
}

const askForProfiles = resumable('profiles', (group: string, chosen: readonly string[], all: readonly string[]) => ({
  title: `Who gets ${group}`,
  text: 'With no profile ticked, everyone does.',
  fields: [...new Set([...all, ...chosen])].map((name) => (
    <Check key={name} label={name} name="profiles" value={name} isChecked={chosen.includes(name)} />
  )),
  action: 'Save',
  done: 'Saved.',
  run: (values) => apply({ action: 'setProfiles', group, profiles: values('profiles').split('\n').filter(Boolean) }),
}));

export function Group(props: Props): VNode {
  const { name, enabled, profiles, rules } = props.group;
  // A group can hold the same rule twice.
  const keyed = rules.map((rule, index) => {
    const copy = rules.slice(0, index).filter(({ version }) => version === rule.version).length;
    return { rule, index, key: `${rule.version} ${copy}` };
  });
  const [rows, list] = useStill<(typeof keyed)[number], HTMLElement>(props.rules, keyed, ({ key }) => key);
  const unknown = profiles.filter((one) => !props.profiles.some((known) => known.toLowerCase() === one.toLowerCase()));
  return (
    <section class={enabled ? 'card group' : 'card group off'} aria-label={name} ref={list}>
      <header class="row spread">
        <div class="row">
          <button
            type="button"
            role="switch"
            aria-checked={enabled}
            aria-label={name}
            onClick={() =>
              report(
                apply({ action: 'switchGroup', group: name, enabled: !enabled }),
                `${name} is ${enabled ? 'off' : 'on'}.`,
              )
            }
          />
          <h2>{name}</h2>
          <small class="muted">
            {counted(
              sum(rules, ({ tokens }) => tokens),
              'token',
            )}{' '}
            · for {profiles.join(', ') || 'everyone'}
          </small>
          {unknown.length > 0 && <span class="badge warn">no profile is called {unknown.join(' or ')}</span>}
        </div>
        <div class="row tight small">
          <Button onClick={() => askForRule(name)}>Add rule</Button>
          <Button onClick={() => askForProfiles(name, profiles, props.profiles)}>Profiles</Button>
          {rules.length === 0 && (
            <Button onClick={() => report(apply({ action: 'deleteGroup', group: name }), 'Group deleted.')}>
              Delete group
            </Button>
          )}
        </div>
      </header>
      <ul class="list">
        {rows.map(({ rule, index }, at) => (
          <li key={at} class="row spread">
            <p class="text grows" dir="auto">
              {rule.text}
            </p>
            <div class="row tight small">
              <span class="muted">{counted(rule.tokens, 'token')}</span>
              <Button kind="quiet" onClick={() => askToEdit(name, index, rule)}>
                Edit
              </Button>
              <Button
                kind="quiet"
                disabled={props.rules.data?.groups.length === 1}
                onClick={() => askToMove(props, index, rule)}
              >
                Move
              </Button>
              <Button kind="quiet" onClick={() => askToDelete(props, index, rule)}>
                Delete
              </Button>
            </div>
          </li>
        ))}
      </ul>
    </section>
  );
}
