import type { VNode } from 'preact';
import type { Breakdown } from '../../compaction/breakdown.js';
import type { Latest } from '../../session/usage.js';
import { counted, sum } from '../../support/numbers.js';
import { number, short } from '../common/format.js';
import { contextUsed } from './figures.js';

const PARTS: readonly (readonly [keyof Breakdown, string])[] = [
  ['instructions', 'Instructions'],
  ['rules', 'Rules'],
  ['memories', 'Memories'],
  ['tools', 'Tool schemas'],
  ['summaries', 'Summaries'],
  ['recalled', 'Recalled text'],
  ['history', 'History'],
  ['toolResults', 'Tool results'],
];

const CIRCLE = { cx: 50, cy: 50, r: 43, pathLength: 100 };

/** Each part's percentage of the ring. Parts are in Pleat's count, so they are scaled to the server's. */
function sharesOf(latest: Latest): { part: string; share: number }[] {
  const { breakdown, promptTokens, completionTokens, window } = latest;
  const scale = promptTokens / (sum(PARTS, ([part]) => breakdown[part]) || 1);
  const whole = Math.max(window ?? 1, contextUsed(latest));
  return [
    ...PARTS.map(([part]) => ({ part, share: (100 * scale * Math.max(0, breakdown[part])) / whole })),
    { part: 'reply', share: (100 * completionTokens) / whole },
  ];
}

export function Ring({ latest }: { latest: Latest }): VNode {
  const { window, breakdown, promptTokens, completionTokens } = latest;
  const used = contextUsed(latest);
  const shares = sharesOf(latest);
  return (
    <details class="card ring">
      <summary>
        <svg viewBox="0 0 100 100" role="img" aria-label="Use of the window">
          <g transform="rotate(-90 50 50)">
            <circle {...CIRCLE} class="track" />
            {shares.map(({ part, share }, at) => (
              <circle
                key={part}
                {...CIRCLE}
                class={`part-${part}`}
                stroke-dasharray={`${share} 100`}
                stroke-dashoffset={-sum(shares.slice(0, at), (earlier) => earlier.share)}
              />
            ))}
          </g>
          <text x="50" y="57">
            {window ? `${Math.round((100 * used) / window)}%` : short(used)}
          </text>
        </svg>
        <div>
          <h2>Context used</h2>
          <p>
            <strong>{number(used)}</strong> {window ? `of ${number(window)} tokens` : 'tokens'}
          </p>
          <small class="muted">{window ? 'The latest request and its reply' : 'The window is unknown'}</small>
        </div>
      </summary>
      <dl class="figures">
        {[...PARTS, ...(window ? [['reply', 'Room for the reply'] as const] : [])].map(([part, name]) => (
          <div key={part} class={breakdown[part] > 0 ? undefined : 'muted'}>
            <dt>
              <i class={`dot part-${part}`} /> {name}
            </dt>
            <dd>{number(Math.max(0, breakdown[part]))}</dd>
          </div>
        ))}
      </dl>
      {latest.deferred && (
        <div class="deferred">
          Deferred: {counted(latest.deferred.names.length, 'tool')}, of {number(latest.deferred.tokens)} tokens.
          <p class="small muted">{latest.deferred.names.join(', ')}</p>
        </div>
      )}
      <small class="muted">
        Parts are by Pleat's count. The prompt came to {number(promptTokens)} and the reply to{' '}
        {number(completionTokens)}.
      </small>
    </details>
  );
}
