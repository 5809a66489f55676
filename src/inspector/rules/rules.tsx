import type { VNode } from 'preact';
import type { StatusView } from '../../server/admin/overview.js';
import type { RulesView } from '../../server/admin/rules.js';
import { change } from '../common/api.js';
import { Button } from '../common/button.js';
import { Changes } from '../common/changes.js';
import { type Question, resumable } from '../common/dialog.js';
import { Field } from '../common/fields.js';
import { number } from '../common/format.js';
import { Empty, Fault, Snippet } from '../common/parts.js';
import { useResource } from '../common/resource.js';
import { useStill } from '../common/still.js';
import { Group } from './group.js';

function newGroup(): Question {
  return {
    title: 'New group',
    item: '/rules',
    text: 'Its rules are switched on and off together.',
    fields: <Field label="Name" name="name" hint="House style" required />,
    action: 'Add',
    done: 'Group added.',
    run: (values) => change('POST', '/rules', { edit: { action: 'addGroup', group: values('name') } }),
  };
}

const askForGroup = resumable('new group', newGroup);

export function RulesPage({ status }: { status: StatusView }): VNode {
  const source = useResource<RulesView>('/rules', { live: true });
  const { data: rules, error } = source;
  const [groups, list] = useStill(source, rules?.groups ?? [], ({ name }) => name);
  if (!rules) return <Fault error={error} />;
  return (
    <>
      <div class="heading">
        <div>
          <h1>Rules</h1>
          <p class="muted">Standing instructions, added to the end of the system prompt of every request.</p>
        </div>
        {rules.file && (
          <Button kind="primary" onClick={() => askForGroup()}>
            New group
          </Button>
        )}
      </div>
      {rules.fault && <Fault error={new Error(`The last good rules stay in force. ${rules.fault}`)} />}
      {rules.file === null ? (
        <div class="card">
          <Empty title="Rules are off">
            <p>Name a file for them in the config, and start Pleat again. The file need not exist yet.</p>
            <Snippet text="rulesFile: rules.yaml" />
          </Empty>
        </div>
      ) : (
        <div class="columns">
          <div class="stack" ref={list}>
            {groups.length === 0 && (
              <div class="card">
                <Empty title="No rules yet">
                  <p>Add a group, then its rules. They apply from the next request.</p>
                </Empty>
              </div>
            )}
            {groups.map((group) => (
              <Group key={group.name} group={group} rules={source} profiles={status.profiles} />
            ))}
          </div>
          <aside class="stack">
            <section class="card padded stack" aria-label="Cost">
              <h2>Tokens in each request</h2>
              <dl class="figures">
                {rules.costs.map(({ profile, tokens }) => (
                  <div key={profile}>
                    <dt>{profile}</dt>
                    <dd>{number(tokens)}</dd>
                  </div>
                ))}
              </dl>
              <small class="muted text">Kept in {rules.file}</small>
            </section>
            <section class="card history">
              <h2>Changes</h2>
              <Changes path="/rules" revision={rules.version} />
            </section>
          </aside>
        </div>
      )}
    </>
  );
}
