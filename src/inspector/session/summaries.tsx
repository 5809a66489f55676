import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { LayoutView, SummaryView } from '../../admin/views.js';
import { lineOf } from '../../compaction/fact-line.js';
import type { SessionView } from '../../server/admin/sessions.js';
import { counted } from '../../support/numbers.js';
import { Button } from '../common/button.js';
import { rangeOf } from '../common/format.js';
import { Ago, Empty, Pager } from '../common/parts.js';
import { askToBind, askToFile } from './actions.js';
import { SummaryActions } from './summary-actions.js';

const PAGE = 40;
const STATUSES = {
  used: { label: 'in use', tone: 'good', hint: 'The model reads it.' },
  draft: { label: 'draft', tone: 'warn', hint: 'It is not used until it is approved.' },
  bound: { label: 'in an arc', tone: '', hint: 'The model reads its arc instead.' },
  waiting: {
    label: 'waiting',
    tone: '',
    hint: 'It waits for the next fold, or for room in the prompt. A turn that needs it can recall it.',
  },
};

function Card({ session, summary }: { session: SessionView; summary: SummaryView }): VNode {
  const { kind, title, story, facts, state, replaces, status, origin, model, tokens, writtenAt } = summary;
  const { label, tone, hint } = STATUSES[status];
  const name = `${kind === 'arc' ? 'Arc' : 'Chapter'} ${rangeOf(summary)}`;
  return (
    <article class={`summary stack ${status}`} aria-label={name}>
      <div>
        <div class="row spread">
          <h3 dir="auto">{title || name}</h3>
          <span class={`badge ${tone}`} title={hint}>
            {label}
          </span>
        </div>
        <small class="muted">
          {title && `${name} · `}
          {counted(tokens, 'token')} · {origin === 'person' ? 'edited by hand' : `by ${model}`} · <Ago at={writtenAt} />
          {replaces && ' · replaces the approved one once you approve it'}
        </small>
      </div>
      <p class={story ? 'text' : 'text muted'} dir="auto">
        {story || 'The messages did not bear out the story, so only the facts are used.'}
      </p>
      {state && (
        <p class="text muted" dir="auto">
          Where things stood: {state}
        </p>
      )}
      {facts.length > 0 && (
        <details open={status === 'draft' || !story}>
          <summary class="muted">{counted(facts.length, 'key fact')}</summary>
          <p class="text">{facts.map(lineOf).join('\n')}</p>
        </details>
      )}
      <SummaryActions session={session} summary={summary} />
    </article>
  );
}

export function Summaries({ session, layout }: { session: SessionView; layout: LayoutView }): VNode {
  const [wanted, setOffset] = useState(0);
  const { summaries } = layout;
  const offset = wanted < summaries.length ? wanted : 0;
  const covered = { first: summaries[0]?.first ?? 1, last: Math.max(0, ...summaries.map(({ last }) => last)) };
  const next = { first: covered.last + 1, last: Math.max(covered.last + 2, session.messages - 4) };
  return (
    <>
      <div class="toolbar small">
        <div class="row tight">
          <Button disabled={session.messages === 0} onClick={() => askToFile(session, next)}>
            File a range
          </Button>
          <Button disabled={session.messages === 0 || summaries.length < 2} onClick={() => askToBind(session, covered)}>
            Bind an arc
          </Button>
        </div>
        <Pager offset={offset} size={PAGE} total={summaries.length} onChange={setOffset} />
      </div>
      <div class="sheet stack" key={offset}>
        {summaries.length === 0 && !layout.rest && (
          <Empty title="No chapters yet">
            <p>The model writes one shortly before a fold needs it. Until then, a digest made by code stands in.</p>
          </Empty>
        )}
        {summaries.slice(offset, offset + PAGE).map((summary) => (
          <Card key={summary.id} session={session} summary={summary} />
        ))}
      </div>
    </>
  );
}
