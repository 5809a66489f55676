import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import type { GraphView } from '../../server/admin/memory.js';
import { counted } from '../../support/numbers.js';
import { Empty, Fault } from '../common/parts.js';
import { useResource } from '../common/resource.js';
import { folderPath, pageLink } from './paths.js';
import { type Dot, place } from './placement.js';

const LABEL_CHARACTERS = 24;

const x = (dot: Dot): string => `${12 + 76 * dot.x}%`;
const y = (dot: Dot): string => `${7 + 82 * dot.y}%`;
const radius = (dot: Dot): number => 5 + Math.min(6, dot.links);

const overlap = (a: DOMRect, b: DOMRect): boolean =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** A label that would cover a dot, or the label of a better linked page, shows only when its own dot is pointed at. */
function thinLabels(graph: SVGSVGElement): void {
  const taken = [...graph.querySelectorAll('circle')].map((circle) => circle.getBoundingClientRect());
  const labels = [...graph.querySelectorAll('text')].map((label) => ({ label, box: label.getBoundingClientRect() }));
  for (const { label, box } of labels) {
    const isCrowded = taken.some((other) => overlap(box, other));
    label.classList.toggle('crowded', isCrowded);
    if (!isCrowded) taken.push(box);
  }
}

export function Graph({ owner }: { owner: string }): VNode {
  const { data, error } = useResource<GraphView>(`${folderPath(owner)}/graph`);
  const dots = useMemo(() => new Map((data ? place(data) : []).map((dot) => [dot.path, dot])), [data]);
  const graph = useRef<SVGSVGElement>(null);
  useLayoutEffect(() => {
    const svg = graph.current;
    if (!svg) return undefined;
    const resizes = new ResizeObserver(() => thinLabels(svg));
    resizes.observe(svg);
    return () => resizes.disconnect();
  }, [dots]);
  if (!data) return <Fault error={error} />;
  if (dots.size === 0) return <Empty title="No pages to draw" />;
  return (
    <>
      <p class="toolbar small muted">
        {counted(data.pages.length, 'page')} and {counted(data.links.length, 'link')}
        {dots.size < data.pages.length && `, of which the ${dots.size} best linked pages are drawn`}
      </p>
      <svg ref={graph} class="graph" aria-label="The links between pages">
        {data.links.map(({ from, to }) => {
          const [start, end] = [dots.get(from), dots.get(to)];
          return start && end && <line key={`${from}\n${to}`} x1={x(start)} y1={y(start)} x2={x(end)} y2={y(end)} />;
        })}
        {[...dots.values()].map((dot) => (
          <a
            key={dot.path}
            href={pageLink(owner, dot.path)}
            aria-label={dot.title}
            class={dot.links > 0 ? 'linked' : undefined}
          >
            <circle cx={x(dot)} cy={y(dot)} r={radius(dot)} />
            <text x={x(dot)} y={y(dot)} dy={radius(dot) + 16}>
              {dot.title.length > LABEL_CHARACTERS ? `${dot.title.slice(0, LABEL_CHARACTERS)}…` : dot.title}
            </text>
          </a>
        ))}
      </svg>
    </>
  );
}
