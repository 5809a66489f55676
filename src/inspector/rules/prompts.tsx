import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { StatusView } from '../../server/admin/overview.js';
import type { EstimateView, PromptsView } from '../../server/admin/prompts.js';
import { Choice } from '../common/fields.js';
import { counted, number } from '../common/format.js';
import { Button, Fault } from '../common/parts.js';
import { useResource } from '../common/resource.js';
import { Snippet } from '../common/snippet.js';

const STYLES = ['auto', 'full', 'lite'];

function Workbench({ inForce }: { inForce: PromptsView }): VNode {
  const [style, setStyle] = useState<string>(inForce.style);
  const [typed, setTyped] = useState<Record<string, string | undefined>>(inForce.text);
  // A text that is blank falls back to the style's own.
  const text = Object.fromEntries(Object.entries(typed).filter(([, value]) => value?.trim()));
  const { data, error } = useResource<EstimateView>('/prompts/estimate', { body: { style, text } });
  if (!data) return <Fault error={error} />;
  const isChanged = JSON.stringify([style, text]) !== JSON.stringify([inForce.style, inForce.text]);

  function reset(): void {
    setStyle(inForce.style);
    setTyped(inForce.text);
  }

  return (
    <div class="columns">
      <ul class="card list wording">
        {data.texts.map(({ name, text: shown, tokens }) => (
          <li key={name}>
            <label for={`text-${name}`}>
              <code>{name}</code>
            </label>
            <textarea
              id={`text-${name}`}
              rows={1}
              placeholder={shown}
              value={typed[name] ?? shown}
              onInput={(event) => setTyped({ ...typed, [name]: event.currentTarget.value })}
            />
            <small class="muted figure">{counted(tokens, 'token')}</small>
          </li>
        ))}
      </ul>
      <aside class="card padded stack leads" aria-label="Cost">
        <div class="row spread">
          <h2>All texts together</h2>
          <Choice label="Style" options={STYLES} value={style} onChange={setStyle} />
        </div>
        <dl class="figures">
          <div>
            <dt>On a large window</dt>
            <dd>{number(data.tokens)} tokens</dd>
          </div>
          <div>
            <dt>On a small window</dt>
            <dd>{number(data.tokensWhenSmall)} tokens</dd>
          </div>
        </dl>
        <small class="muted">A prompt holds only the texts that it needs.</small>
        <Fault error={error} />
        {isChanged && (
          <>
            <p class="banner warn">This is a trial. To use it, put these lines in the config and start Pleat again.</p>
            <Snippet text={data.yaml.trim()} />
            <Button onClick={reset}>Back to what is in force</Button>
          </>
        )}
      </aside>
    </div>
  );
}

export function PromptsPage({ status }: { status: StatusView }): VNode {
  const [profile, setProfile] = useState(status.defaultProfile);
  const { data, error } = useResource<Record<string, PromptsView>>('/prompts');
  const inForce = data?.[profile];
  return (
    <>
      <div class="heading">
        <div>
          <h1>Prompts</h1>
          <p class="muted">All the text that Pleat adds to a prompt. Try other wording, and see what it costs.</p>
        </div>
        <Choice label="Profile" options={status.profiles} value={profile} onChange={setProfile} />
      </div>
      <Fault error={error} />
      {inForce && <Workbench key={profile} inForce={inForce} />}
    </>
  );
}
