import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { StatusView } from '../../server/admin/overview.js';
import type { SessionView } from '../../server/admin/sessions.js';
import { counted, number } from '../common/format.js';
import { Ago, Fault, Pager, Snippet } from '../common/parts.js';
import { useResource } from '../common/resource.js';
import { linkTo } from '../common/route.js';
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
  const { key, id, title, tenant, latest, profile, drafts } = session;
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
      <td class="wide-only">{latest && <span class="badge">{profile ?? latest.profile}</span>}</td>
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
  const [offset, setOffset] = useState(0);
  const { data, error } = useResource<SessionView[]>(`/sessions?offset=${offset}&limit=${PAGE + 1}`, { live: true });
  if (!data) return <Fault error={error} />;
  return (
    <>
      {data.length === 0 && offset === 0 ? (
        <Connect status={status} />
      ) : (
        <section class="stack">
          <h1>Sessions</h1>
          {error?.status !== 0 && <Fault error={error} />}
          <div class="card scrolls">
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
                {data.slice(0, PAGE).map((session) => (
                  <Row key={session.key} session={session} />
                ))}
              </tbody>
            </table>
          </div>
          <Pager
            offset={offset}
            size={PAGE}
            total={data.length > PAGE ? Infinity : offset + data.length}
            onChange={setOffset}
          />
        </section>
      )}
      <Activity />
    </>
  );
}
