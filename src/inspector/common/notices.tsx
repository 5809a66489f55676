import type { VNode } from 'preact';
import type { Outcome } from '../../server/admin/scope.js';
import { Cell, useCell } from './cell.js';

const SHOWN_MS = 4000;

interface Notice {
  readonly text: string;
  readonly tone: 'good' | 'warn' | 'bad';
}

const notice = new Cell<Notice | null>(null);

/** Good news goes by itself. Other news stays until it is dismissed. */
function tell(told: Notice): void {
  notice.set(told);
  if (told.tone === 'good') setTimeout(() => notice.value === told && notice.set(null), SHOWN_MS);
}

/** Says `done`, or the warning of a change that fell short. */
export function tellOutcome(outcome: unknown, done: string | undefined): void {
  const warning = (outcome as Partial<Outcome> | undefined)?.warning;
  if (warning) tell({ text: warning, tone: 'warn' });
  else if (done) tell({ text: done, tone: 'good' });
}

/** For a button that acts at once. */
export function report(work: Promise<unknown>, done?: string): void {
  work.then(
    (outcome) => tellOutcome(outcome, done),
    (error: Error) => tell({ text: error.message, tone: 'bad' }),
  );
}

export function Notices(): VNode {
  const shown = useCell(notice);
  return (
    <div role="status">
      {shown && (
        <div class={`toast notice ${shown.tone}`}>
          <p>{shown.text}</p>
          <button type="button" class="quiet" onClick={() => notice.set(null)}>
            Dismiss
          </button>
        </div>
      )}
    </div>
  );
}
