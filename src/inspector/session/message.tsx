import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { MessageView } from '../../admin/views.js';
import { Button } from '../common/button.js';
import { counted, number } from '../common/format.js';
import { report } from '../common/notices.js';

/** Asks the API not to clip. */
export const WHOLE = `limit=1&characters=${2 ** 30}`;

interface Props {
  readonly message: MessageView;
  readonly isFolded?: boolean;
  readonly isCode?: boolean;
  /** Badges and buttons. */
  readonly children?: ComponentChildren;
  readWhole(): Promise<string>;
}

export function Message({ message, isFolded, isCode, children, readWhole }: Props): VNode {
  const { role, text, characters, tokens } = message;
  const [loaded, setLoaded] = useState('');
  // The client may have edited the message since.
  const shown = loaded.length === characters && loaded.startsWith(text) ? loaded : text;
  return (
    <article class={`message ${role}${isFolded ? ' folded' : ''}`} data-number={message.number}>
      <header class="row tight small">
        <strong>{role}</strong>
        <span class="muted">
          {message.number && `#${message.number} · `}
          {counted(tokens, 'token')}
        </span>
        {children}
      </header>
      <p class={isCode || role === 'tool' ? 'text code' : 'text'} dir="auto">
        {shown}
      </p>
      {shown.length < characters && (
        <Button kind="quiet more" onClick={() => report(readWhole().then(setLoaded))}>
          Show all {number(characters)} characters
        </Button>
      )}
    </article>
  );
}
