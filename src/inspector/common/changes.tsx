import type { VNode } from 'preact';
import type { ChangeView } from '../../admin/views.js';
import { Button } from './button.js';
import { undo } from './notices.js';
import { Ago, Empty, Fault } from './parts.js';
import { useResource } from './resource.js';
import { useStill } from './still.js';

/** To take back an undo is to redo. */
function TakeBack({ path, isRedo }: { path: string; isRedo: boolean }): VNode {
  return <Button onClick={() => undo(path, isRedo)}>{isRedo ? 'Redo' : 'Undo'}</Button>;
}

/** The latest changes to what lies at `path`, from any tab or replica. */
export function Changes({ path, revision }: { path: string; revision?: string }): VNode {
  const source = useResource<ChangeView[]>(`${path}/changes`, { revision });
  const { data, error } = source;
  const [rows, list] = useStill<ChangeView, HTMLUListElement>(source, data ?? [], ({ id }) => id);
  if (!data) return <Fault error={error} />;
  if (data.length === 0) {
    return (
      <Empty title="Nothing to undo">
        <p>Your latest changes are listed here.</p>
      </Empty>
    );
  }
  return (
    <ul class="list changes scrolls" aria-label="Changes" ref={list}>
      {rows.map(({ id, title, atMs, undo: undoPath }) => (
        <li key={id} class="row spread">
          <p class={undoPath ? undefined : 'muted'} dir="auto">
            {title}{' '}
            <small class="muted">
              · <Ago at={atMs} />
            </small>
          </p>
          <span class="small">{undoPath && <TakeBack path={undoPath} isRedo={title.startsWith('Undo: ')} />}</span>
        </li>
      ))}
    </ul>
  );
}
