import type { ComponentChildren, VNode } from 'preact';
import type { Current } from '../../support/api-error.js';
import type { Refused } from './api.js';
import { Button } from './button.js';
import { Cell, useCell } from './cell.js';
import { ago, number } from './format.js';
import { report } from './notices.js';

const clock = new Cell(Date.now());
setInterval(() => clock.set(Date.now()), 20_000);

export function Ago({ at }: { at: number }): VNode {
  return <time title={new Date(at).toLocaleString()}>{ago(at, useCell(clock))}</time>;
}

function Stored({ current: { text, fields } }: { current: Current }): VNode {
  if (!fields) return <pre dir="auto">{text}</pre>;
  return (
    <dl class="stored">
      {Object.entries(fields).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd class="text" dir="auto">
            {value}
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** After a conflict, it also shows what the other change made. */
export function Fault({ error }: { error: (Error & Partial<Refused>) | undefined }): VNode | null {
  if (!error) return null;
  return (
    <div class="banner bad stack" role="alert">
      {error.message}
      {error.current && (
        <>
          {' It now reads as below. Nothing of yours is stored yet, and you can go ahead over it.'}
          <Stored current={error.current} />
        </>
      )}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <h3>{title}</h3>
      {children}
    </div>
  );
}

export interface Tab {
  readonly label: string;
  readonly href: string;
  readonly isCurrent: boolean;
  /** How many things wait there. */
  readonly count?: number | undefined;
}

export function Tabs({ label, tabs }: { label: string; tabs: readonly Tab[] }): VNode {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <a key={tab.label} href={tab.href} aria-current={tab.isCurrent ? 'page' : undefined}>
          {tab.label}
          {tab.count ? <span class="count">{tab.count}</span> : null}
        </a>
      ))}
    </nav>
  );
}

interface PagerProps {
  readonly offset: number;
  readonly size: number;
  /** Infinity while it is unknown. */
  readonly total: number;
  onChange(offset: number): void;
}

export function Pager({ offset, size, total, onChange }: PagerProps): VNode | null {
  if (offset === 0 && total <= size) return null;
  return (
    <div class="row pager">
      <Button repeats disabled={offset === 0} onClick={() => onChange(Math.max(0, offset - size))}>
        Previous
      </Button>
      <span class="muted">
        {number(offset + 1)}–{number(Math.min(total, offset + size))}
        {Number.isFinite(total) && ` of ${number(total)}`}
      </span>
      <Button repeats disabled={offset + size >= total} onClick={() => onChange(offset + size)}>
        Next
      </Button>
    </div>
  );
}

/** Text to paste elsewhere. A browser offers its clipboard only on HTTPS and on this machine. */
export function Snippet({ text }: { text: string }): VNode {
  return (
    <div class="snippet">
      <pre>{text}</pre>
      {isSecureContext && (
        <Button kind="copy" onClick={() => report(navigator.clipboard.writeText(text), 'Copied.')}>
          Copy
        </Button>
      )}
    </div>
  );
}
