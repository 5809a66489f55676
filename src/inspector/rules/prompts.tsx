import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { StatusView } from '../../server/admin/overview.js';
import type { EstimateView, PromptsView } from '../../server/admin/prompts.js';
import { change } from '../common/api.js';
import { Choice } from '../common/fields.js';
import { counted, number } from '../common/format.js';
import { tellOutcome } from '../common/notices.js';
import { Button, Fault, Snippet } from '../common/parts.js';
import { useResource } from '../common/resource.js';

const STYLES = ['auto', 'full', 'lite'];

type Section = PromptsView['sections'][number];

const sorted = (text: object): string => JSON.stringify(Object.entries(text).sort());

function Workbench({ section, file }: { section: Section; file: string | null }): VNode {
  const { profile, prompts: inForce, inherited } = section;
  const [style, setStyle] = useState<string>(inForce.style);
  const [typed, setTyped] = useState<Record<string, string | undefined>>(inForce.text);
  const [refusal, setRefusal] = useState<Error>();
  // A text that is blank falls back to the parent's, or the style's own.
  const text = { ...inherited.text, ...Object.fromEntries(Object.entries(typed).filter(([, value]) => value?.trim())) };
  const body = { profile, style, text };
  const { data, error } = useResource<EstimateView>('/prompts/estimate', { body });
  if (!data) return <Fault error={error} />;
  const isChanged = style !== inForce.style || sorted(text) !== sorted(inForce.text);

  function reset(): void {
    setStyle(inForce.style);
    setTyped(inForce.text);
    setRefusal(undefined);
  }

  function save(): void {
    setRefusal(undefined);
    change('PUT', '/prompts', body).then(
      (outcome) => tellOutcome(outcome, 'Saved. It applies from the next request.'),
      setRefusal,
    );
  }

  return (
    <div class="stack">
      <div class="columns">
        <ul class="card list wording">
          {data.texts.map(({ name, text: shown, tokens }) => (
            <li key={name}>
              <label for={`text-${name}`}>
                <code>{name}</code> {name in text && <span class="badge good">own</span>}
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
          <small class="muted">
            A prompt holds only the texts that it needs. Clear a text to get the usual one back.
          </small>
          {style === 'auto' && (
            <small class="muted">These are the full texts. A small window gets the lite ones, and your own.</small>
          )}
          <Fault error={error} />
          {isChanged && <Snippet text={data.yaml.trim()} />}
        </aside>
      </div>
      {isChanged && (
        <div class="card stack unsaved">
          <Fault error={refusal} />
          <div class="row end">
            <small class="muted text grows">{file && `Save writes your changes to ${file}`}</small>
            <Button onClick={reset}>Discard</Button>
            <Button kind="primary" onClick={save}>
              Save
            </Button>
          </div>
        </div>
      )}
    </div>
  );
}

export function PromptsPage({ status }: { status: StatusView }): VNode {
  const [chosen, setChosen] = useState(status.defaultProfile);
  const { data, error } = useResource<PromptsView>('/prompts');
  const sections = data?.sections ?? [];
  const section = sections.find(({ profile }) => profile === chosen) ?? sections[0];
  return (
    <>
      <div class="heading">
        <div>
          <h1>Prompts</h1>
          <p class="muted">All the text that Pleat adds to a prompt. Change the wording, and see what it costs.</p>
        </div>
        {sections.length > 1 && (
          <Choice
            label="Profile"
            options={sections.map(({ profile }) => profile ?? '')}
            blank="All modes"
            value={section?.profile ?? ''}
            onChange={setChosen}
          />
        )}
      </div>
      <Fault error={error} />
      {data && section && <Workbench key={section.profile} section={section} file={data.file} />}
    </>
  );
}
