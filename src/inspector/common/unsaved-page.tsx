import type { VNode } from 'preact';
import type { SessionView } from '../../server/admin/sessions.js';
import { Button } from './button.js';
import { useCell } from './cell.js';
import { ask, resume } from './dialog.js';
import { Empty, Snippet } from './parts.js';
import { useResource } from './resource.js';
import { goTo } from './route.js';
import { forget, type Unsaved, unsaved } from './unsaved.js';

/** The session or folder that a text is for. */
function Whose({ place: [area, name] }: Pick<Unsaved, 'place'>): VNode {
  const path = area === 'sessions' && name ? `/sessions/${encodeURIComponent(name)}` : null;
  const { data, error } = useResource<SessionView>(path);
  const session = data ? [data.title, data.id, data.tenant] : [error?.status === 404 && 'a session that is gone'];
  return <small class="muted clipped">{(path ? session : [area, name]).filter(Boolean).join(' · ')}</small>;
}

function Entry({ item, text: { title, place, fields } }: { item: string; text: Unsaved }): VNode {
  function goOn(): void {
    goTo(...place);
    resume(item);
  }
  function askToDiscard(): void {
    ask({
      title: 'Discard this text?',
      text: title,
      action: 'Discard',
      isDestructive: true,
      run: async () => forget(item),
    });
  }
  return (
    <article class="card padded stack" aria-label={title}>
      <div class="row spread">
        <div class="grows">
          <h2 dir="auto">{title}</h2>
          <Whose place={place} />
        </div>
        <div class="row tight small">
          <Button onClick={askToDiscard}>Discard</Button>
          <Button kind="primary" onClick={goOn}>
            Continue
          </Button>
        </div>
      </div>
      {Object.entries(fields).map(([name, { label, text }]) => (
        <div key={name} class="field">
          <span>{label}</span>
          <Snippet text={text} />
        </div>
      ))}
    </article>
  );
}

/** Lists all that was typed and not saved, so that it can be reached even when what it was for has gone. */
export function UnsavedPage(): VNode {
  const entries = Object.entries(useCell(unsaved));
  return (
    <>
      <div class="heading">
        <div>
          <h1>Unsaved</h1>
          <p class="muted">This browser tab keeps what you type until you save or discard it.</p>
        </div>
      </div>
      {entries.length === 0 && <Empty title="Nothing is unsaved" />}
      {entries.map(([item, text]) => (
        <Entry key={item} item={item} text={text} />
      ))}
    </>
  );
}
