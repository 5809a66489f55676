import type { VNode } from 'preact';
import type { SessionView } from '../../server/admin/sessions.js';
import { number } from '../common/format.js';
import { tokensSaved } from './figures.js';

export function Usage({ session }: { session: SessionView }): VNode {
  const { totals } = session;
  // A streamed reply carries the server's count only if the client asked for it.
  const reported = (tokens: number): string => (totals.promptTokens > 0 ? number(tokens) : 'not reported');
  const rows = [
    ['Requests', number(totals.requests)],
    ['Tokens saved', number(tokensSaved(session))],
    ['Prompt tokens', reported(totals.promptTokens)],
    ['of which cached', reported(totals.cachedTokens)],
    ['Reply tokens', reported(totals.completionTokens)],
    ['Recall and memory rounds', number(totals.toolRounds)],
    ['Summaries written', number(totals.summaries)],
    ['Summary tokens', number(totals.summaryTokens)],
  ];
  return (
    <section class="card">
      <div class="row spread">
        <h2>Session usage</h2>
        <small class="muted">all requests</small>
      </div>
      <dl class="figures">
        {rows.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </section>
  );
}
