import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { SessionView } from '../../server/admin/sessions.js';
import type { Point } from '../../session/usage.js';
import { clamp, counted, sum } from '../../support/numbers.js';
import { number, short } from '../common/format.js';
import { useResource } from '../common/resource.js';
import { pathOf } from './figures.js';

const [WIDTH, HEIGHT] = [300, 130];
const [LEFT, RIGHT, TOP, BOTTOM] = [36, WIDTH - 6, 8, HEIGHT - 8];

/** The next round number, so that the axis reads well. */
function roundUp(value: number): number {
  const step = 10 ** Math.floor(Math.log10(value));
  return Math.ceil(value / step) * step;
}

export function Chart({ session }: { session: SessionView }): VNode | null {
  const { data: points } = useResource<Point[]>(`${pathOf(session)}/requests`, { revision: session.revision });
  const [pointed, setPointed] = useState<number>();
  if (!points?.length) return null;

  const last = points.length - 1;
  const most = roundUp(
    Math.max(10, ...points.flatMap((point) => [point.tokensIn, point.tokensSent, ...(point.earlierRounds ?? [])])),
  );
  const x = (at: number): number => LEFT + (RIGHT - LEFT) * (last === 0 ? 0.5 : at / last);
  const y = (tokens: number): number => BOTTOM - ((BOTTOM - TOP) * tokens) / most;
  const line = (series: 'tokensIn' | 'tokensSent'): string =>
    points.map((point, at) => `${x(at)},${y(point[series])}`).join(' ');
  const folds = points.flatMap(({ folded }, at) => (folded ? [at] : []));
  const chosen = clamp(pointed ?? last, 0, last);
  const { tokensIn, tokensSent, earlierRounds = [] } = points[chosen] as Point;
  const rounds = sum(points, (point) => point.earlierRounds?.length ?? 0);
  const window = session.latest?.window ?? Infinity;

  function point({ currentTarget, clientX }: PointerEvent): void {
    const { left, width } = (currentTarget as Element).getBoundingClientRect();
    setPointed(Math.round(((((clientX - left) * WIDTH) / width - LEFT) / (RIGHT - LEFT)) * last));
  }

  return (
    <section class="card chart">
      <div class="row spread">
        <h2>Tokens by request</h2>
        <small class="muted">
          {number(session.totals.requests - last + chosen)} of {number(session.totals.requests)}
        </small>
      </div>
      <svg
        viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
        role="img"
        aria-label={`Tokens received and sent over ${counted(points.length, 'request')}, with ${counted(folds.length, 'fold')}`}
        onPointerMove={point}
        onPointerLeave={() => setPointed(undefined)}
      >
        {[0, most / 2, most].map((tokens) => (
          <g key={tokens}>
            <line class="grid" x1={LEFT} x2={RIGHT} y1={y(tokens)} y2={y(tokens)} />
            <text x={LEFT - 6} y={y(tokens) + 3} text-anchor="end">
              {short(tokens)}
            </text>
          </g>
        ))}
        {window <= most && (
          <g>
            <line class="cap" x1={LEFT} x2={RIGHT} y1={y(window)} y2={y(window)} />
            <text x={LEFT + 2} y={y(window) - 3}>
              window
            </text>
          </g>
        )}
        <polygon class="area" points={`${x(0)},${BOTTOM} ${line('tokensSent')} ${x(last)},${BOTTOM}`} />
        <polyline class="received" points={line('tokensIn')} />
        <polyline class="sent" points={line('tokensSent')} />
        {points.flatMap(({ earlierRounds = [] }, at) =>
          earlierRounds.map((tokens, nth) => (
            <circle key={`${at} ${nth}`} class="round" cx={x(at)} cy={y(tokens)} r={5} />
          )),
        )}
        <circle class="received" cx={x(chosen)} cy={y(tokensIn)} r={2} />
        <circle class="sent" cx={x(chosen)} cy={y(tokensSent)} r={2} />
        {folds.map((at) => (
          <circle
            key={at}
            class="fold"
            cx={x(at)}
            cy={y(points[at]?.tokensSent ?? 0)}
            r={folds.length > 30 ? 1.5 : 3.5}
          />
        ))}
      </svg>
      <small class="row spread">
        <span>
          <i class="dot received" /> {number(tokensIn)} received
        </span>
        <span>
          <i class="dot sent" /> {number(tokensSent)} sent
        </span>
        <span>
          <i class="dot fold" /> {counted(folds.length, 'fold')}
        </span>
      </small>
      {rounds > 0 && (
        <small>
          <i class="dot round" />{' '}
          {earlierRounds.length > 0
            ? `${number(sum(earlierRounds, Number))} more in ${counted(earlierRounds.length, 'earlier round')}`
            : `${counted(rounds, 'extra round')} for Pleat's tools, such as recall`}
        </small>
      )}
    </section>
  );
}
