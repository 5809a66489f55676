import type { VNode } from 'preact';
import type { StatusView } from '../../server/admin/overview.js';
import { Snippet } from '../common/snippet.js';

export function Connect({ status }: { status: StatusView }): VNode {
  const url = `${location.origin}/v1`;
  const command = [
    `curl ${url}/chat/completions`,
    ...(status.needsKey ? ["-H 'Authorization: Bearer YOUR_KEY'"] : []),
    "-H 'Content-Type: application/json'",
    "-H 'X-Session-Id: first-chat'",
    `-d '{"model": "YOUR_MODEL", "messages": [{"role": "user", "content": "Hello"}]}'`,
  ];
  return (
    <section class="card stack padded connect">
      <h1>Connect a client</h1>
      <p class="muted">There are no sessions yet. Set your client's OpenAI base URL to Pleat, and chat as before.</p>
      <Snippet text={url} />
      <p class="muted">Or try it from a terminal:</p>
      <Snippet text={command.join(' \\\n  ')} />
      <p class="muted">
        A chat that sends a session id appears here at once, and any other once it nears its first fold. To look around
        without a model, run <code>pleat demo</code>.
      </p>
    </section>
  );
}
