import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { StatusView } from '../../server/admin/overview.js';
import type { SessionView } from '../../server/admin/sessions.js';
import { counted } from '../../support/numbers.js';
import { keptCell, useCell } from '../common/cell.js';
import { number } from '../common/format.js';
import { Ago, Empty, Fault, Pager, Snippet } from '../common/parts.js';
import { useResource } from '../common/resource.js';
import { linkTo } from '../common/route.js';
import { useStill } from '../common/still.js';
import { contextUsed, tokensSaved } from '../session/figures.js';
import { Activity } from './activity.js';

function Connect({ status }: { status: StatusView }): VNode {
  const url = `${location.origin}/v1`;
  const command = [
    `curl ${url}/chat/completions`,
    ...(status.needsKey ? ["-H 'Authorization: Bearer YOUR_KEY'"] : []),
    "-H 'Content-Type: application/json'",
    "-H 'X-Session-Id: first-chat'",
    `-d '{"model": "YOUR_MODEL", "messages": [{"role": "user", "content": "Hello"}]}'`,
  ];
  return (
    <section class="card stack padded connect">
      <h1>Connect a client</h1>
      <p class="muted">There are no sessions yet. Set your client's OpenAI base URL to Pleat, and chat as before.</p>
      <Snippet text={url} />
      <p class="muted">Or try it from a terminal:</p>
      <Snippet text={command.join(' \\\n  ')} />
      <p class="muted">
        A chat that sends a session id appears here at once, and any other once it nears its first fold. To look around
        without a model, run <code>pleat demo</code>.
      </p>
    </section>
  );
}

const PAGE = 25;

/** Kept, so that the list is as it was left when one comes back from a session. */
const place = keptCell('pleat-sessions', { query: '', offset: 0 });

function Fullness({ latest }: Pick<SessionView, 'latest'>): VNode {
  if (!latest) return <span class="muted">–</span>;
  const used = contextUsed(latest);
  if (!latest.window) return <span>{counted(used, 'token')}</span>;
  return (
    <span class="fullness" title={`${number(used)} of ${number(latest.window)} tokens`}>
      <progress max={latest.window} value={used} aria-label="Context used" />
      {Math.round((100 * used) / latest.window)}%
    </span>
  );
}

function Row({ session }: { session: SessionView }): VNode {
  const { key, id, title, tenant, latest, modes, drafts } = session;
  return (
    <tr>
      <td class="lead">
        <a href={linkTo('sessions', key)} class="clipped" dir="auto">
          {title || id}
        </a>
        <small class="muted clipped">
          {drafts > 0 && <span class="badge warn">{counted(drafts, 'draft')}</span>} {id}
          {tenant !== 'anonymous' && ` · ${tenant}`}
        </small>
      </td>
      <td class="wide-only name">{latest?.model}</td>
      <td class="wide-only">{latest && <span class="badge">{modes.next}</span>}</td>
      <td>
        <Fullness latest={latest} />
      </td>
      <td class="figure wide-only">{number(tokensSaved(session))}</td>
      <td class="figure muted">
        <Ago at={session.lastUsedAt} />
      </td>
    </tr>
  );
}

export function SessionsPage({ status }: { status: StatusView }): VNode {
  const { query, offset } = useCell(place);
  const [hasSearched, setHasSearched] = useState(false);
  const search = new URLSearchParams({ query, offset: `${offset}`, limit: `${PAGE + 1}` });
  // A search opens every session, which is too much to repeat.
  const source = useResource<SessionView[]>(`/sessions?${search}`, { live: query === '' });
  const { data, error } = source;
  const [rows, list] = useStill(source, data ?? [], ({ key }) => key);
  useEffect(() => {
    if (data?.length === 0 && offset > 0) place.set({ query, offset: 0 });
  }, [data]);
  if (!data) return <Fault error={error} />;
  return (
    <>
      {data.length === 0 && offset === 0 && query === '' && !hasSearched ? (
        <Connect status={status} />
      ) : (
        <section class="stack">
          <div class="row spread">
            <h1>Sessions</h1>
            <input
              type="search"
              placeholder="Title, id or model"
              aria-label="Search sessions"
              value={query}
              onFocus={() => setHasSearched(true)}
              onInput={(event) => place.set({ query: event.currentTarget.value, offset: 0 })}
            />
          </div>
          <Fault error={error} />
          <div class="card scrolls" ref={list}>
            <table>
              <thead>
                <tr>
                  <th>Conversation</th>
                  <th class="wide-only">Model</th>
                  <th class="wide-only">Mode</th>
                  <th>Window</th>
                  <th class="figure wide-only">Tokens saved</th>
                  <th class="figure">Last use</th>
                </tr>
              </thead>
              <tbody>
                {rows.slice(0, PAGE).map((session) => (
                  <Row key={session.key} session={session} />
                ))}
              </tbody>
            </table>
            {data.length === 0 && <Empty title="No session matches" />}
          </div>
          <Pager
            offset={offset}
            size={PAGE}
            total={data.length > PAGE ? Infinity : offset + data.length}
            onChange={(to) => place.set({ query, offset: to })}
          />
        </section>
      )}
      <Activity />
    </>
  );
}
