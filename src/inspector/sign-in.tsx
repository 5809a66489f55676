import type { VNode } from 'preact';
import { valuesOf } from './common/dialog.js';
import { Fault } from './common/parts.js';
import { signIn, tokenInLink } from './common/token.js';
import logo from './logo.svg';

function submit(event: SubmitEvent): void {
  event.preventDefault();
  const text = valuesOf(event.target as HTMLFormElement)('token').trim();
  signIn(tokenInLink(text) ?? text);
}

export function SignIn({ wasRefused }: { wasRefused: boolean }): VNode {
  return (
    <main class="sign-in">
      <form class="card stack padded" onSubmit={submit}>
        <h1 class="brand">
          <img src={logo} alt="" />
          Pleat
        </h1>
        <p class="muted">
          The inspector shows private conversations, so it needs the admin token. <code>pleat open</code> gives a link
          that holds it.
        </p>
        <label class="field">
          <span>Admin token</span>
          <input type="password" name="token" pattern="[ -~]+" autocomplete="current-password" required />
        </label>
        <Fault error={wasRefused ? new Error('That is not the admin token.') : undefined} />
        <button type="submit" class="primary">
          Unlock
        </button>
      </form>
    </main>
  );
}
