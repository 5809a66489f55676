import type { VNode } from 'preact';
import { report } from './notices.js';
import { Button } from './parts.js';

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
