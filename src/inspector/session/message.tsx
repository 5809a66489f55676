import type { ComponentChildren, VNode } from 'preact';
import { ASIDE_LABELS } from '../../admin/asides.js';
import type { MessageView } from '../../admin/views.js';
import { counted, sum } from '../../support/numbers.js';
import { Button } from '../common/button.js';
import { number } from '../common/format.js';
import type { Finder } from './finder.js';
import { useMarked } from './marked.js';

interface Props {
  readonly message: MessageView;
  /** Its offset in the view. */
  readonly at: number;
  readonly pages: { readonly finder: Finder; open(at: number): void };
  readonly isFolded?: boolean;
  readonly isCode?: boolean;
  /** Badges and buttons. */
  readonly children?: ComponentChildren;
}

export function Message({ message, at, pages, isFolded, isCode, children }: Props): VNode {
  const { role, name, asides, tokens } = message;
  const parts = [...asides, message];
  const [speaker, ...texts] = useMarked([name ?? '', ...parts.map(({ text }) => text)], at, pages.finder);
  return (
    <article class={`message ${role}${isFolded ? ' folded' : ''}`} data-number={message.number} data-at={at}>
      <header class="row tight small">
        <strong>{role}</strong>
        {name && <bdi class="name">{speaker}</bdi>}
        <span class="muted">
          {message.number && `#${message.number} · `}
          {counted(tokens, 'token')}
        </span>
        {children}
      </header>
      {asides.map(({ kind, text, characters }, place) => (
        <div key={kind} class="aside small">
          <strong>{ASIDE_LABELS[kind]}</strong>
          <p class="text" dir="auto">
            {texts[place]}
            {text.length < characters && '…'}
          </p>
        </div>
      ))}
      <p class={isCode || role === 'tool' ? 'text code' : 'text'} dir="auto">
        {texts.at(-1)}
      </p>
      {parts.some(({ text, characters }) => text.length < characters) && (
        <Button kind="quiet more" onClick={() => pages.open(at)}>
          Show all {number(sum(parts, ({ characters }) => characters))} characters
        </Button>
      )}
    </article>
  );
}
