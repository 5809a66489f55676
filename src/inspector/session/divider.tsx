import type { VNode } from 'preact';
import type { FoldView, LayoutView } from '../../admin/views.js';
import type { SessionView } from '../../server/admin/sessions.js';
import { counted } from '../../support/numbers.js';
import { Button } from '../common/button.js';
import { number, rangeOf } from '../common/format.js';
import { askToFile } from './actions.js';
import { changeOrAsk } from './edit.js';
import { pathOf } from './figures.js';
import { SummaryActions } from './summary-actions.js';

interface Props {
  readonly session: SessionView;
  readonly layout: LayoutView;
  readonly fold: FoldView;
}

function Cover({ session, layout, cover }: Omit<Props, 'fold'> & { cover: FoldView['covers'][number] }): VNode {
  const { first, last } = cover;
  const summary = layout.summaries.find(({ id }) => id === cover.summary);
  const restore = (): void =>
    void changeOrAsk({
      title: `Bring back ${rangeOf(cover)}?`,
      action: 'Bring back',
      done: 'Brought back.',
      path: `${pathOf(session)}/restore`,
      body: () => ({ first, last }),
    });
  return (
    <li class="row spread">
      <span>
        <strong>{rangeOf(cover)}</strong> {summary ? summary.title || summary.kind : 'digest, made by code'}
      </span>
      {summary && <SummaryActions session={session} summary={summary} />}
      {!summary && session.messages > 0 && (
        <div class="row tight small">
          <Button onClick={() => askToFile(session, { first, last })}>Write a chapter</Button>
          <Button onClick={restore}>Bring back</Button>
        </div>
      )}
    </li>
  );
}

/** Stands where a fold ends, and opens to what the model reads in its place. */
export function Divider({ session, layout, fold }: Props): VNode {
  const { turns, tokensBefore, tokensAfter, text, covers } = fold;
  const sizes = `${tokensBefore === null ? '' : `${number(tokensBefore)} → `}${number(tokensAfter)} tokens`;
  return (
    <details class="divider" data-fold={fold.last}>
      <summary>
        <strong>{text ? 'Context compacted' : 'Context dropped'}</strong>
        <span>{[turns && counted(turns, 'turn'), rangeOf(fold), sizes].filter(Boolean).join(' · ')}</span>
      </summary>
      <div class="stack">
        <ul class="covers">
          {covers.map((cover) => (
            <Cover key={cover.first} session={session} layout={layout} cover={cover} />
          ))}
        </ul>
        <small class="muted">
          {text ? 'The model reads this instead:' : 'The model reads nothing in their place.'}
        </small>
        {text && <pre dir="auto">{text}</pre>}
      </div>
    </details>
  );
}
