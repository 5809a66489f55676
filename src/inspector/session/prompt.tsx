import type { VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import type { PromptView } from '../../admin/views.js';
import type { SessionView } from '../../server/admin/sessions.js';
import { download } from '../common/api.js';
import { Button } from '../common/button.js';
import { Choice } from '../common/fields.js';
import { report } from '../common/notices.js';
import { Empty, Fault, Pager } from '../common/parts.js';
import { pathOf } from './figures.js';
import { type Finder, Matches, SearchBox } from './finder.js';
import { useMarked } from './marked.js';
import { Message } from './message.js';
import { usePages } from './pages.js';
import { PAGE, useRemembered } from './place.js';

const CHARACTERS = 8000;
/** The offset by which a search names the fields. */
const FIELDS = -1;

type Sent = PromptView['messages'][number];

const asJson = (sent: Sent): Sent => ({
  ...sent,
  name: null,
  asides: [],
  text: sent.json,
  characters: sent.jsonCharacters,
});

function Fields({ text, finder }: { text: string; finder: Finder }): VNode {
  const [marked] = useMarked([text], FIELDS, finder);
  return (
    <details class="fields" open={finder.current?.at === FIELDS || undefined}>
      <summary class="muted">The request's other fields</summary>
      <pre>{marked}</pre>
    </details>
  );
}

function Unanswered({ status }: { status: PromptView['serverStatus'] }): VNode | null {
  if (status === undefined || (status !== null && status < 300)) return null;
  const answer =
    status === null ? 'No answer came to this prompt' : `The server answered this prompt with status ${status}`;
  return <p class="banner warn">{answer}, so the model may not have read it.</p>;
}

/** The last forwarded prompt, as it was sent. */
export function Prompt({ session }: { session: SessionView }): VNode {
  const path = pathOf(session);
  const [form, setForm] = useRemembered(`${path} form`, 'text');
  const [total, setTotal] = useRemembered(`${path} length`, 0);
  const pages = usePages<PromptView, Sent>({
    ...{ session, total, view: 'prompt', characters: CHARACTERS, first: { offset: 0 } },
    searched: form === 'text' ? 'prompt' : 'json',
    pageIn: (data) => data,
  });
  const { data, error, position, finder, shown } = pages;
  // A fold makes the prompt shorter, and the page that was open may no longer be there.
  useLayoutEffect(() => data && setTotal(data.length), [data?.length]);
  if (error?.status === 404) {
    return (
      <Empty title="No prompt to show">
        <p>{error.message}</p>
      </Empty>
    );
  }
  if (!data) return <Fault error={error} />;

  return (
    <>
      <div class="toolbar small">
        <div class="row tight">
          <SearchBox finder={finder} label="Search the prompt" />
          <Choice label="Show" options={['text', 'JSON']} value={form} onChange={setForm} />
          <Button onClick={() => report(download(`${path}/export?format=prompt`, 'prompt.json'))}>Download</Button>
        </div>
        <Pager offset={position.offset} size={PAGE} total={total} onChange={(offset) => position.go({ offset })} />
      </div>
      <Unanswered status={data.serverStatus} />
      <Matches finder={finder} />
      <div class="sheet" ref={position.sheet} onScroll={position.onScroll}>
        <Fields text={data.fields} finder={finder} />
        {shown.map(([at, sent]) => (
          <Message
            key={at}
            at={at}
            pages={pages}
            message={form === 'text' ? sent : asJson(sent)}
            isCode={form !== 'text'}
          >
            {sent.number === null && sent.role !== 'system' && (
              <span class="badge good">added or changed by Pleat</span>
            )}
          </Message>
        ))}
      </div>
    </>
  );
}
