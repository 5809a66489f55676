import type { VNode } from 'preact';
import type { RuleChange, RulesView } from '../../server/admin/rules.js';
import { sum } from '../../support/numbers.js';
import { change } from '../common/api.js';
import { Button } from '../common/button.js';
import { ask } from '../common/dialog.js';
import { Check, TextField } from '../common/fields.js';
import { counted } from '../common/format.js';
import { report } from '../common/notices.js';

interface Props {
  readonly group: RulesView['groups'][number];
  readonly rules: RulesView;
  readonly profiles: readonly string[];
}

function apply(edit: RuleChange, version?: string): Promise<unknown> {
  return change('POST', '/rules', { edit, version });
}

/** For a new rule, without `index`. */
function askForText(props: Props, index?: number): void {
  const { name: group, rules } = props.group;
  const isNew = index === undefined;
  ask({
    title: isNew ? `New rule in ${group}` : 'Edit rule',
    fields: <TextField label="Rule" name="text" value={isNew ? '' : rules[index]?.text} required isPriced />,
    action: 'Save',
    done: 'Saved.',
    version: isNew ? undefined : rules[index]?.version,
    run(values, { version }) {
      const text = values('text');
      return apply(isNew ? { action: 'addRule', group, text } : { action: 'editRule', group, index, text }, version);
    },
  });
}

function askToMove(props: Props, index: number): void {
  const { name: group } = props.group;
  const others = props.rules.groups.filter(({ name }) => name !== group);
  ask({
    title: 'Move the rule to',
    fields: others.map(({ name }, at) => (
      <label key={name} class="check">
        <input type="radio" name="to" value={name} defaultChecked={at === 0} /> {name}
      </label>
    )),
    action: 'Move',
    done: 'Moved.',
    version: props.group.rules[index]?.version,
    run: (values, { version }) => apply({ action: 'moveRule', group, index, to: values('to') }, version),
  });
}

function askToDelete(props: Props, index: number): void {
  ask({
    title: 'Delete this rule?',
    text: props.group.rules[index]?.text,
    action: 'Delete',
    isDestructive: true,
    done: 'Rule deleted.',
    version: props.group.rules[index]?.version,
    run: (_, { version }) => apply({ action: 'deleteRule', group: props.group.name, index }, version),
  });
}

function askForProfiles(props: Props): void {
  const { name: group, profiles: chosen } = props.group;
  ask({
    title: `Who gets ${group}`,
    text: 'With no profile ticked, everyone does.',
    fields: [...new Set([...props.profiles, ...chosen])].map((name) => (
      <Check key={name} label={name} name="profiles" value={name} isChecked={chosen.includes(name)} />
    )),
    action: 'Save',
    done: 'Saved.',
    run: (values) => apply({ action: 'setProfiles', group, profiles: values('profiles').split('\n').filter(Boolean) }),
  });
}

export function Group(props: Props): VNode {
  const { name, enabled, profiles, rules } = props.group;
  const unknown = profiles.filter((one) => !props.profiles.some((known) => known.toLowerCase() === one.toLowerCase()));
  return (
    <section class={enabled ? 'card group' : 'card group off'} aria-label={name}>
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
          <Button onClick={() => askForText(props)}>Add rule</Button>
          <Button onClick={() => askForProfiles(props)}>Profiles</Button>
          {rules.length === 0 && (
            <Button onClick={() => report(apply({ action: 'deleteGroup', group: name }), 'Group deleted.')}>
              Delete group
            </Button>
          )}
        </div>
      </header>
      <ul class="list">
        {rules.map(({ text, tokens }, index) => (
          <li key={index} class="row spread">
            <p class="text grows" dir="auto">
              {text}
            </p>
            <div class="row tight small">
              <span class="muted">{counted(tokens, 'token')}</span>
              <Button kind="quiet" onClick={() => askForText(props, index)}>
                Edit
              </Button>
              <Button kind="quiet" disabled={props.rules.groups.length < 2} onClick={() => askToMove(props, index)}>
                Move
              </Button>
              <Button kind="quiet" onClick={() => askToDelete(props, index)}>
                Delete
              </Button>
            </div>
          </li>
        ))}
      </ul>
    </section>
  );
}
