import type { GraphView } from '../../server/admin/memory.js';

export interface Dot {
  readonly path: string;
  readonly title: string;
  readonly links: number;
  x: number;
  y: number;
}

/** More than this cannot be read, and placing them takes quadratic time. */
const MOST_DOTS = 80;
const STEPS = 300;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
/** Keeps pages without links from drifting away. */
const GRAVITY = 0.5;
/** Weak enough to leave room for labels between linked pages. */
const PULL = 0.4;

function nudge(dot: Dot, other: Pick<Dot, 'x' | 'y'>, pull: (distance: number) => number): [number, number] {
  const [dx, dy] = [other.x - dot.x, other.y - dot.y];
  const distance = Math.hypot(dx, dy) || 0.01;
  return [(dx / distance) * pull(distance), (dy / distance) * pull(distance)];
}

function stretch(dots: readonly Dot[], axis: 'x' | 'y'): void {
  const values = dots.map((dot) => dot[axis]);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  for (const dot of dots) dot[axis] = most - least < 0.01 ? 0.5 : (dot[axis] - least) / (most - least);
}

/** The best linked pages, in a square from 0 to 1: links pull, and pages push each other away. The same every time. */
export function place({ pages, links }: GraphView): Dot[] {
  const neighbours = new Map(pages.map(({ path }) => [path, new Set<string>()]));
  for (const { from, to } of links) {
    neighbours.get(from)?.add(to);
    neighbours.get(to)?.add(from);
  }
  const dots = pages
    .map((page) => ({ ...page, links: neighbours.get(page.path)?.size ?? 0 }))
    .sort((a, b) => b.links - a.links || a.path.localeCompare(b.path))
    .slice(0, MOST_DOTS)
    .map((dot, at) => ({
      ...dot,
      x: Math.sqrt(at) * Math.cos(at * GOLDEN_ANGLE),
      y: Math.sqrt(at) * Math.sin(at * GOLDEN_ANGLE),
    }));

  for (let step = 0; step < STEPS; step++) {
    const reach = 0.3 * (1 - step / STEPS);
    for (const dot of dots) {
      let [x, y] = nudge(dot, { x: 0, y: 0 }, (distance) => GRAVITY * distance);
      const linked = neighbours.get(dot.path);
      for (const other of dots) {
        const [dx, dy] = nudge(
          dot,
          other,
          (distance) => (linked?.has(other.path) ? PULL * distance : 0) - 1 / distance,
        );
        x += dx;
        y += dy;
      }
      const scale = Math.min(0.2, reach / (Math.hypot(x, y) || 1));
      dot.x += x * scale;
      dot.y += y * scale;
    }
  }
  stretch(dots, 'x');
  stretch(dots, 'y');
  return dots;
}
