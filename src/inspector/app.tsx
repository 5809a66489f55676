import type { VNode } from 'preact';
import type { StatusView } from '../server/admin/overview.js';
import type { MemoryView } from '../server/admin/review.js';
import { sum } from '../support/numbers.js';
import { NO_ANSWER, signIn, signOut, token, tokenInLink } from './common/api.js';
import { Button } from './common/button.js';
import { useCell } from './common/cell.js';
import { Dialogs, valuesOf } from './common/dialog.js';
import { Notices } from './common/notices.js';
import { Fault, Tabs } from './common/parts.js';
import { useResource } from './common/resource.js';
import { linkTo, route } from './common/route.js';
import { unsaved } from './common/unsaved.js';
import { UnsavedPage } from './common/unsaved-page.js';
import logo from './logo.svg';
import { MemoryPage } from './memory/page.js';
import { SaveCards } from './memory/saves.js';
import { PromptsPage } from './rules/prompts.js';
import { RulesPage } from './rules/rules.js';
import { SessionPage } from './session/page.js';
import { SessionsPage } from './sessions/page.js';

function submit(event: SubmitEvent): void {
  event.preventDefault();
  const text = valuesOf(event.target as HTMLFormElement)('token').trim();
  signIn(tokenInLink(text) ?? text);
}

function SignIn({ wasRefused }: { wasRefused: boolean }): VNode {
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
          <input type="password" name="token" autocomplete="current-password" required />
        </label>
        <Fault error={wasRefused ? new Error('That is not the admin token.') : undefined} />
        <button type="submit" class="primary">
          Unlock
        </button>
      </form>
    </main>
  );
}

const AREAS = { sessions: 'Sessions', rules: 'Rules', prompts: 'Prompts', memory: 'Memory', unsaved: 'Unsaved' };

function Inspector(): VNode {
  const [named = '', ...rest] = useCell(route);
  const area = Object.hasOwn(AREAS, named) ? named : 'sessions';
  const { data: status, error, isUnreachable } = useResource<StatusView>('/status', { live: true });
  const memory = useResource<MemoryView>('/memory', { live: status?.usesMemory ?? false });
  const waiting = memory.data && memory.data.saves.length + sum(memory.data.proposals, ({ count }) => count);
  const counts: Record<string, number | undefined> = { memory: waiting, unsaved: Object.keys(useCell(unsaved)).length };
  const tabs = Object.entries(AREAS)
    .filter(([name]) => name !== 'unsaved' || name === area || counts.unsaved)
    .map(([name, label]) => ({ label, href: linkTo(name), isCurrent: name === area, count: counts[name] }));

  function page(known: StatusView): VNode {
    if (area === 'rules') return <RulesPage status={known} />;
    if (area === 'prompts') return <PromptsPage status={known} profile={rest[0]} />;
    if (area === 'memory') return <MemoryPage status={known} memory={memory} place={rest} />;
    const [key, tab] = rest;
    return key ? <SessionPage key={key} status={known} sessionKey={key} tab={tab} /> : <SessionsPage status={known} />;
  }

  return (
    <>
      <header class="top">
        <a class="brand" href={linkTo()} aria-label="Pleat">
          <img src={logo} alt="" />
          <span>Pleat</span>
        </a>
        <Tabs label="Areas" tabs={tabs} />
        <Button kind="quiet" onClick={() => signOut(false)}>
          Lock
        </Button>
      </header>
      {isUnreachable && (
        <p class="banner bad unreachable" role="alert">
          {NO_ANSWER}
        </p>
      )}
      <main>
        <Fault error={error} />
        {area === 'unsaved' ? <UnsavedPage /> : status && page(status)}
      </main>
      <aside class="toasts" aria-label="Notices">
        <Notices />
        {memory.data && <SaveCards memory={memory} />}
      </aside>
      <Dialogs />
    </>
  );
}

export function App(): VNode {
  const { value, wasRefused } = useCell(token);
  return value === '' ? <SignIn wasRefused={wasRefused} /> : <Inspector key={value} />;
}
