import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { StatusView } from '../../server/admin/overview.js';
import type { EstimateView, PromptsView } from '../../server/admin/prompts.js';
import { counted } from '../../support/numbers.js';
import { change, type Refused } from '../common/api.js';
import { Button } from '../common/button.js';
import { useCell } from '../common/cell.js';
import { Choice } from '../common/fields.js';
import { number } from '../common/format.js';
import { tellOutcome } from '../common/notices.js';
import { Fault, Snippet } from '../common/parts.js';
import { useResource } from '../common/resource.js';
import { goTo } from '../common/route.js';
import { forget, keep, unsaved } from '../common/unsaved.js';

const STYLES = ['auto', 'full', 'lite'];

type Section = PromptsView['sections'][number];

function Workbench({ section, file }: { section: Section; file: string | null }): VNode {
  const { profile, prompts: inForce, inherited } = section;
  const item = `/prompts ${profile ?? ''}`;
  const draft = useCell(unsaved)[item];
  const [{ refusal, isBusy }, setSaving] = useState<{ refusal?: Refused; isBusy?: boolean }>({});
  /** The version that a conflict has shown. */
  const [seen, setSeen] = useState<string>();
  const origin = { title: 'Wording', place: ['prompts', profile ?? ''], version: (draft ?? section).version };
  const type = (name: string, text: string, stored: string | undefined): void =>
    keep(item, origin, name, { label: name, text }, stored);
  const touched = Object.entries(draft?.fields ?? {}).map(([name, { text }]): [string, string] => [name, text]);
  const { style = inForce.style, ...own } = Object.fromEntries(touched);
  const typed: Record<string, string | undefined> = { ...inForce.text, ...own };
  // A text that is blank falls back to the parent's, or the style's own.
  const text = { ...inherited.text, ...Object.fromEntries(Object.entries(typed).filter(([, value]) => value?.trim())) };
  const body = { profile, style, text };
  const { data, error } = useResource<EstimateView>('/prompts/estimate', { body });
  const usual = useResource<EstimateView>('/prompts/estimate', { body: { profile, style, text: inForce.text } }).data;
  if (!data) return <Fault error={error} />;

  /** What a field shows before it is typed in. */
  const storedText = (name: string): string | undefined => usual?.texts.find((one) => one.name === name)?.text;

  function reset(): void {
    forget(item);
    setSaving({});
    setSeen(undefined);
  }

  async function save(): Promise<void> {
    if (isBusy) return;
    setSaving({ isBusy: true });
    try {
      tellOutcome(
        await change('PUT', '/prompts', { ...body, version: seen ?? origin.version }),
        'Saved. It applies from the next request.',
      );
      reset();
    } catch (thrown) {
      const refused = thrown as Refused;
      setSaving({ refusal: refused });
      setSeen(refused.current?.version ?? seen);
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
                value={typed[name] ?? storedText(name) ?? shown}
                readOnly={isBusy}
                onInput={(event) => type(name, event.currentTarget.value, storedText(name))}
              />
              <small class="muted figure">{counted(tokens, 'token')}</small>
            </li>
          ))}
        </ul>
        <aside class="card padded stack leads" aria-label="Cost">
          <div class="row spread">
            <h2>All texts together</h2>
            <Choice label="Style" options={STYLES} value={style} onChange={(to) => type('style', to, inForce.style)} />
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
          {draft && <Snippet text={data.yaml.trim()} />}
        </aside>
      </div>
      {draft && (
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

/** The `profile` in the address is '' for all modes. */
export function PromptsPage({ status, profile }: { status: StatusView; profile: string | undefined }): VNode {
  const chosen = profile ?? status.defaultProfile;
  const { data, error } = useResource<PromptsView>('/prompts', { live: true });
  const sections = data?.sections ?? [];
  const section = sections.find((one) => (one.profile ?? '') === chosen) ?? sections[0];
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
            onChange={(to) => goTo('prompts', to)}
          />
        )}
      </div>
      <Fault error={error} />
      {data && section && <Workbench key={section.profile} section={section} file={data.file} />}
    </>
  );
}
