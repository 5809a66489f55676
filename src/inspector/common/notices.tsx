import type { VNode } from 'preact';
import type { Outcome } from '../../admin/views.js';
import { change } from './api.js';
import { Button } from './button.js';
import { Cell, useCell } from './cell.js';

interface Notice {
  readonly text: string;
  readonly tone: 'good' | 'warn' | 'bad';
  readonly undo?: string | null | undefined;
  readonly isUndone?: boolean;
  readonly id: number;
}

const notice = new Cell<Notice | null>(null);
let told = 0;

const tell = (news: Omit<Notice, 'id'>): void => notice.set({ ...news, id: told++ });
const tellFault = ({ message }: Error): void => tell({ text: message, tone: 'bad' });

/** Says what the server reports of a change. `done` opens that, unless the change fell short. */
export function tellOutcome(outcome: unknown, done: string | undefined, isUndone = false): void {
  const { warning, effects = [], undo } = (outcome ?? {}) as Partial<Outcome>;
  const text = [warning ?? done, ...effects].filter(Boolean).join(' ');
  if (text) tell({ text, tone: warning ? 'warn' : 'good', undo, isUndone });
}

/** For a button that acts at once. */
export function report(work: Promise<unknown>, done?: string): void {
  work.then((outcome) => tellOutcome(outcome, done), tellFault);
}

export function undo(path: string, isRedo = false): void {
  change('POST', path).then((outcome) => tellOutcome(outcome, isRedo ? 'Done again.' : 'Undone.', !isRedo), tellFault);
}

/** Good news goes by itself, on the same clock as a save's card. Other news stays until it is dismissed. */
function Toast({ text, tone, undo: path, isUndone }: Notice): VNode {
  const dismiss = (): void => notice.set(null);
  return (
    <div class={`toast notice ${tone}`}>
      <p>{text}</p>
      <div class="row tight small">
        {path && <Button onClick={() => undo(path, isUndone)}>{isUndone ? 'Redo' : 'Undo'}</Button>}
        <Button kind="quiet" onClick={dismiss}>
          Dismiss
        </Button>
      </div>
      {tone === 'good' && <div class="countdown" onAnimationEnd={dismiss} />}
    </div>
  );
}

export function Notices(): VNode {
  const shown = useCell(notice);
  return <div role="status">{shown && <Toast key={shown.id} {...shown} />}</div>;
}
