import { Fragment, type VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Numbers } from '../../admin/ranges.js';
import type { LayoutView, MessageView } from '../../admin/views.js';
import type { StatusView } from '../../server/admin/overview.js';
import type { SessionView } from '../../server/admin/sessions.js';
import { clamp } from '../../support/numbers.js';
import { read } from '../common/api.js';
import { Button } from '../common/button.js';
import { valuesOf } from '../common/dialog.js';
import { counted } from '../common/format.js';
import { Empty, Fault, Pager } from '../common/parts.js';
import { useResource } from '../common/resource.js';
import { askToFileFrom } from './actions.js';
import { Divider } from './divider.js';
import { changeOrAsk } from './edit.js';
import { pathOf } from './figures.js';
import { Message, WHOLE } from './message.js';

/** Only one page is ever in the document, so a chat's length costs nothing. */
const PAGE = 100;
const CHARACTERS = 2000;
/** Within this many pixels of the end, the reader is following the chat. */
const NEAR_END = 40;

interface Props {
  readonly session: SessionView;
  readonly layout: LayoutView;
}

/** The page to show, and what to scroll to. Without an offset, the newest messages. */
interface Place {
  readonly offset?: number;
  readonly target?: string;
  /** The person asked for a divider, and the keyboard goes on from there. */
  readonly takesFocus?: boolean;
}

const holds = (ranges: readonly Numbers[], at: number): boolean =>
  ranges.some(({ first, last }) => first <= at && at <= last);

function Entry({ session, layout, message }: Props & { message: MessageView }): VNode {
  const at = message.number ?? 0;
  const path = pathOf(session);
  const [isFolded, isPinned] = [holds(layout.hidden, at), layout.pins.includes(at)];
  const action = isPinned ? 'Unpin' : 'Pin';
  const togglePin = (): void =>
    void changeOrAsk({
      title: `${action} #${at}?`,
      action,
      done: `${action}ned.`,
      method: 'PUT',
      path: `${path}/pins/${at}`,
      body: () => ({ pinned: !isPinned }),
    });
  async function readWhole(): Promise<string> {
    const [whole] = await read<MessageView[]>('GET', `${path}/messages?offset=${at - 1}&${WHOLE}`);
    return whole?.text ?? '';
  }
  return (
    <Message message={message} isFolded={isFolded} readWhole={readWhole}>
      {isFolded && <span class="badge">folded</span>}
      {layout.shortened.includes(at) && <span class="badge warn">shortened</span>}
      {holds(layout.restored, at) && <span class="badge good">brought back</span>}
      {isPinned && (
        <span class={isFolded ? 'badge warn' : 'badge good'}>{isFolded ? 'pinned, but no room' : 'pinned'}</span>
      )}
      <span class="tools">
        <Button kind="quiet" onClick={() => askToFileFrom(session, at)}>
          File from here
        </Button>
        <Button kind="quiet" onClick={togglePin}>
          {action}
        </Button>
      </span>
    </Message>
  );
}

function Pages({ session, layout }: Props): VNode {
  const total = session.messages;
  const newest = Math.max(0, total - PAGE);
  const around = (at: number, target: string): Place => ({ offset: clamp(at - PAGE / 2, 0, total), target });
  const fold = layout.folds.at(-1);
  const atFold = fold && around(fold.last, `[data-fold="${fold.last}"]`);
  const [place, setPlace] = useState<Place>(atFold ?? {});
  const offset = Math.min(place.offset ?? newest, newest);
  const query = `offset=${offset}&limit=${PAGE}&characters=${CHARACTERS}`;
  const { data, error } = useResource<MessageView[]>(`${pathOf(session)}/messages?${query}`, {
    revision: session.revision,
  });

  const sheet = useRef<HTMLDivElement>(null);
  const reached = useRef<Place | undefined>(undefined);
  const isFollowing = useRef(false);
  useLayoutEffect(() => {
    const box = sheet.current;
    if (!box || data?.[0]?.number !== offset + 1) return;
    if (reached.current !== place) {
      const target = place.target ? box.querySelector<HTMLElement>(place.target) : null;
      const start = place.offset === undefined ? box.scrollHeight : 0;
      box.scrollTop = target ? target.offsetTop - box.clientHeight / 3 : start;
      if (place.takesFocus) target?.querySelector('summary')?.focus({ preventScroll: true });
      reached.current = place;
      onScroll();
    } else if (isFollowing.current) box.scrollTop = box.scrollHeight;
  }, [data, place]);

  function onScroll(): void {
    const box = sheet.current;
    if (!box || reached.current !== place) return;
    isFollowing.current = offset === newest && box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END;
    if (isFollowing.current === (place.offset === undefined)) return;
    // The page moves on with the chat only while the reader is at its end.
    reached.current = isFollowing.current ? {} : { offset };
    setPlace(reached.current);
  }

  function jump(event: SubmitEvent): void {
    event.preventDefault();
    const at = clamp(Number(valuesOf(event.target as HTMLFormElement)('number')), 1, total);
    setPlace(around(at, `[data-number="${at}"]`));
  }

  return (
    <>
      <div class="toolbar small">
        <form class="row tight" onSubmit={jump}>
          <input type="number" name="number" min={1} placeholder="Go to #" aria-label="Go to message" required />
          {atFold && <Button onClick={() => setPlace({ ...atFold, takesFocus: true })}>Last fold</Button>}
          <Button onClick={() => setPlace({})}>Latest</Button>
        </form>
        {total <= PAGE && <span class="muted wide-only">{counted(total, 'message')}</span>}
        <Pager offset={offset} size={PAGE} total={total} onChange={(to) => setPlace({ offset: to })} />
      </div>
      <Fault error={error} />
      <div class="sheet" ref={sheet} onScroll={onScroll}>
        {data?.map((message) => {
          const ending = layout.folds.find(({ last }) => last === message.number);
          return (
            <Fragment key={message.number}>
              <Entry session={session} layout={layout} message={message} />
              {ending && <Divider session={session} layout={layout} fold={ending} />}
            </Fragment>
          );
        })}
      </div>
    </>
  );
}

export function Transcript({ session, layout, status }: Props & { status: StatusView }): VNode {
  if (session.messages > 0) return <Pages session={session} layout={layout} />;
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
