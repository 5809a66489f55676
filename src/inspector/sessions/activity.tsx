import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ActivityView } from '../../server/admin/overview.js';
import { number } from '../common/format.js';
import { Ago, Pager } from '../common/parts.js';
import { useResource } from '../common/resource.js';
import { linkTo } from '../common/route.js';
import { useStill } from '../common/still.js';

const PAGE = 10;

function Row({ activity: { at, status, plan } }: { activity: ActivityView }): VNode {
  return (
    <tr>
      <td class="muted">
        <Ago at={at} />
      </td>
      <td class="name">
        {plan?.session ? (
          <a href={linkTo('sessions', plan.session.key)}>{plan.session.id}</a>
        ) : (
          <span class="muted">none</span>
        )}
      </td>
      <td class="wide-only name">{plan?.model}</td>
      <td class="figure">{plan && `${number(plan.tokensIn)} → ${number(plan.tokensSent)}`}</td>
      <td class="figure wide-only">{plan && `${number(plan.addedMs)} ms`}</td>
      <td>
        <span class="row tight">
          <span class={status === 200 ? 'badge' : 'badge bad'}>{status}</span>
          {plan?.folded && <span class="badge good">folded</span>}
          {plan?.recalled && <span class="badge">recalled</span>}
          {plan?.warnings.map((warning) => (
            <span key={warning} class="badge warn">
              {warning.replaceAll('_', ' ')}
            </span>
          ))}
        </span>
      </td>
    </tr>
  );
}

export function Activity(): VNode | null {
  const [offset, setOffset] = useState(0);
  const source = useResource<ActivityView[]>('/activity', { live: true });
  const [data, list] = useStill(source, source.data ?? [], ({ id, at }) => `${id} ${at}`);
  if (data.length === 0) return null;
  return (
    <section class="stack apart">
      <h2>Recent activity</h2>
      <div class="card scrolls" ref={list}>
        <table>
          <thead>
            <tr>
              <th>When</th>
              <th>Session</th>
              <th class="wide-only">Model</th>
              <th class="figure">Tokens in → sent</th>
              <th class="figure wide-only">Added time</th>
              <th>Outcome</th>
            </tr>
          </thead>
          <tbody>
            {data.slice(offset, offset + PAGE).map((activity) => (
              <Row key={activity.id} activity={activity} />
            ))}
          </tbody>
        </table>
      </div>
      <Pager offset={offset} size={PAGE} total={data.length} onChange={setOffset} />
    </section>
  );
}
