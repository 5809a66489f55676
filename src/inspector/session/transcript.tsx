import { Fragment, type VNode } from 'preact';
import type { Numbers } from '../../admin/ranges.js';
import { NOTE_STOOD_HERE } from '../../admin/status-words.js';
import type { LayoutView, TranscriptMessageView } from '../../admin/views.js';
import type { StatusView } from '../../server/admin/overview.js';
import type { SessionView } from '../../server/admin/sessions.js';
import { clamp, counted } from '../../support/numbers.js';
import { Button } from '../common/button.js';
import { valuesOf } from '../common/dialog.js';
import { Empty, Fault, Pager } from '../common/parts.js';
import { askToFileFrom, toggleLeftOut } from './actions.js';
import { Divider } from './divider.js';
import { changeOrAsk } from './edit.js';
import { pathOf } from './figures.js';
import { Matches, SearchBox } from './finder.js';
import { Message } from './message.js';
import { type Pages, usePages } from './pages.js';
import { around, PAGE } from './place.js';
import { StatusBadge } from './status.js';

const CHARACTERS = 2000;

interface Props {
  readonly session: SessionView;
  readonly layout: LayoutView;
}

interface EntryProps extends Props {
  readonly message: TranscriptMessageView;
  readonly pages: Pages<unknown, TranscriptMessageView>;
}

const holds = (ranges: readonly Numbers[], at: number): boolean =>
  ranges.some(({ first, last }) => first <= at && at <= last);

/** How a change that no request has used yet is expected to alter what is sent of a message. Else ''. */
function nextFor(layout: LayoutView, at: number, { reason }: TranscriptMessageView['status']): string {
  if (!layout.isForecast) return '';
  if (holds(layout.leftOut, at)) return reason === 'person' ? '' : 'left out';
  const wasInPlace = reason === 'kept' || reason === 'shortened' || reason === 'later';
  if (holds(layout.hidden, at)) return wasInPlace || reason === 'person' ? 'folded' : '';
  if (layout.shortened.includes(at)) return reason === 'shortened' ? '' : 'shortened';
  return ['kept', 'later', 'client', 'unrecorded'].includes(reason) ? '' : 'sent whole';
}

function Entry({ session, layout, message, pages }: EntryProps): VNode {
  const [at, { status }] = [message.number ?? 0, message];
  const [isFolded, isPinned] = [holds(layout.hidden, at), layout.pins.includes(at)];
  const [action, next] = [isPinned ? 'Unpin' : 'Pin', nextFor(layout, at, status)];
  const isLeftOut = holds(layout.leftOut, at);
  const lacksRoom = isFolded && !isLeftOut && status.reason !== 'client';
  const togglePin = (): void =>
    void changeOrAsk({
      title: `${action} #${at}?`,
      action,
      done: `${action}ned.`,
      method: 'PUT',
      path: `${pathOf(session)}/pins/${at}`,
      body: () => ({ pinned: !isPinned }),
    });
  return (
    <Message
      message={message}
      at={at - 1}
      pages={pages}
      isFolded={isLeftOut || (isFolded && (status.extent === 'none' || layout.isForecast))}
    >
      <StatusBadge status={status} />
      {next && <span class="badge">next: {next}</span>}
      {holds(layout.restored, at) && <span class="badge good">brought back</span>}
      {isPinned && (
        <span class={lacksRoom ? 'badge warn' : 'badge good'}>{lacksRoom ? 'pinned, but no room' : 'pinned'}</span>
      )}
      <span class="tools">
        <Button kind="quiet" onClick={() => askToFileFrom(session, at)}>
          File from here
        </Button>
        <Button kind="quiet" onClick={togglePin}>
          {action}
        </Button>
        <Button kind="quiet" onClick={() => toggleLeftOut(session, at, isLeftOut)}>
          {isLeftOut ? 'Put back' : 'Leave out'}
        </Button>
      </span>
    </Message>
  );
}

function Messages({ session, layout }: Props): VNode {
  const total = session.messages;
  const fold = layout.folds.at(-1);
  const atFold = fold && around(fold.last, `[data-fold="${fold.last}"] > summary`);
  const pages = usePages<TranscriptMessageView[], TranscriptMessageView>({
    ...{ session, total, view: 'messages', searched: 'messages', characters: CHARACTERS, first: atFold ?? {} },
    pageIn: (messages) => ({ offset: (messages[0]?.number ?? 0) - 1, messages }),
  });
  const { position, finder, shown, error } = pages;

  function jump(event: SubmitEvent): void {
    event.preventDefault();
    const at = clamp(Number(valuesOf(event.target as HTMLFormElement)('number')), 1, total);
    position.go(around(at, `[data-number="${at}"]`));
  }

  return (
    <>
      <div class="toolbar small">
        <div class="row tight">
          <SearchBox finder={finder} label="Search the transcript" />
          <form onSubmit={jump}>
            <input type="number" name="number" min={1} placeholder="Go to #" aria-label="Go to message" required />
          </form>
          {atFold && <Button onClick={() => position.go({ ...atFold, takesFocus: true })}>Last fold</Button>}
          <Button onClick={() => position.go({})}>Latest</Button>
        </div>
        {total <= PAGE && <span class="muted wide-only">{counted(total, 'message')}</span>}
        <Pager offset={position.offset} size={PAGE} total={total} onChange={(offset) => position.go({ offset })} />
      </div>
      <Fault error={error} />
      <Matches finder={finder} />
      <div class="sheet" ref={position.sheet} onScroll={position.onScroll}>
        {shown.map(([at, message]) => {
          const ending = layout.folds.find(({ last }) => last === message.number);
          return (
            <Fragment key={at}>
              {message.notesBefore > 0 && <p class="note small muted">{NOTE_STOOD_HERE}</p>}
              <Entry session={session} layout={layout} message={message} pages={pages} />
              {ending && <Divider session={session} layout={layout} fold={ending} />}
            </Fragment>
          );
        })}
      </div>
    </>
  );
}

export function Transcript({ session, layout, status }: Props & { status: StatusView }): VNode {
  if (session.messages > 0) return <Messages session={session} layout={layout} />;
  return (
    <div class="sheet">
      <Empty title="No messages are stored">
        {status.storesTranscripts ? (
          <p>They appear after this session's next request.</p>
        ) : (
          <p>
            The setting <code>store.transcripts</code> is off. You can still read, edit, approve and revert summaries,
            but not compact, file, bind, rewrite or pin from here.
          </p>
        )}
      </Empty>
      {layout.folds.map((fold) => (
        <Divider key={fold.first} session={session} layout={layout} fold={fold} />
      ))}
    </div>
  );
}
