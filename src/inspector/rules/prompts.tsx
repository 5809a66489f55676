import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { StatusView } from '../../server/admin/overview.js';
import type { EstimateView, PromptsView } from '../../server/admin/prompts.js';
import { change, type Refused } from '../common/api.js';
import { Button } from '../common/button.js';
import { keptCell, useCell } from '../common/cell.js';
import { Choice } from '../common/fields.js';
import { counted, number } from '../common/format.js';
import { tellOutcome } from '../common/notices.js';
import { Fault, Snippet } from '../common/parts.js';
import { useResource } from '../common/resource.js';

const STYLES = ['auto', 'full', 'lite'];

type Section = PromptsView['sections'][number];

const sorted = (text: object): string => JSON.stringify(Object.entries(text).sort());

/** Only what was touched, so that saving it leaves alone what someone else has saved meanwhile. */
interface Draft {
  /** Of the wording that it was begun on. */
  readonly version: string;
  readonly style?: string;
  readonly text?: Readonly<Record<string, string>>;
}

/** By profile. They are kept until they are saved or discarded, and closing the tab asks first. */
const drafts = keptCell<Readonly<Record<string, Draft | undefined>>>('pleat-wording', {});
addEventListener('beforeunload', (event) => Object.values(drafts.value).some(Boolean) && event.preventDefault());

function Workbench({ section, file }: { section: Section; file: string | null }): VNode {
  const { profile, prompts: inForce, inherited } = section;
  const draft = useCell(drafts)[profile ?? ''] ?? { version: section.version };
  const [refusal, setRefusal] = useState<Refused>();
  const setDraft = (next: Draft | undefined): void => drafts.set({ ...drafts.value, [profile ?? '']: next });
  const style = draft.style ?? inForce.style;
  const typed: Record<string, string | undefined> = { ...inForce.text, ...draft.text };
  // A text that is blank falls back to the parent's, or the style's own.
  const text = { ...inherited.text, ...Object.fromEntries(Object.entries(typed).filter(([, value]) => value?.trim())) };
  const body = { profile, style, text };
  const { data, error } = useResource<EstimateView>('/prompts/estimate', { body });
  if (!data) return <Fault error={error} />;
  const isChanged = style !== inForce.style || sorted(text) !== sorted(inForce.text);

  function reset(): void {
    setDraft(undefined);
    setRefusal(undefined);
  }

  async function save(): Promise<void> {
    try {
      tellOutcome(
        await change('PUT', '/prompts', { ...body, version: draft.version }),
        'Saved. It applies from the next request.',
      );
      reset();
    } catch (thrown) {
      const refused = thrown as Refused;
      setRefusal(refused);
      if (refused.current) setDraft({ ...draft, version: refused.current.version });
    }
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
                onInput={(event) => setDraft({ ...draft, text: { ...draft.text, [name]: event.currentTarget.value } })}
              />
              <small class="muted figure">{counted(tokens, 'token')}</small>
            </li>
          ))}
        </ul>
        <aside class="card padded stack leads" aria-label="Cost">
          <div class="row spread">
            <h2>All texts together</h2>
            <Choice label="Style" options={STYLES} value={style} onChange={(to) => setDraft({ ...draft, style: to })} />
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
  const { data, error } = useResource<PromptsView>('/prompts', { live: true });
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
            nameOf={(name) => name || 'All modes'}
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
