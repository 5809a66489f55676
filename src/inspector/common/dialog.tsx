import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Cell, useCell } from './cell.js';
import { tellOutcome } from './notices.js';
import { Fault } from './parts.js';

/** The text of a form's field, or '' if it has none of that name. */
export type Values = (name: string) => string;

export interface Question {
  readonly title: string;
  readonly text?: string;
  readonly fields?: ComponentChildren;
  /** The label of the button. */
  readonly action: string;
  readonly isDestructive?: boolean;
  readonly done?: string;
  run(values: Values, signal: AbortSignal): Promise<unknown>;
}

/** Outside any view, so that what is being typed outlives whatever the chat changes meanwhile. */
const open = new Cell<Question | null>(null);

export const ask = (question: Question): void => open.set(question);

export function valuesOf(form: HTMLFormElement): Values {
  const data = new FormData(form);
  return (name) => data.getAll(name).join('\n');
}

function Dialog({ question }: { question: Question }): VNode {
  const { title, text, fields, action, isDestructive, done } = question;
  const element = useRef<HTMLDialogElement>(null);
  const [cancel] = useState(() => new AbortController());
  const [state, setState] = useState<{ isBusy?: boolean; error?: Error }>({});
  useLayoutEffect(() => element.current?.showModal(), []);

  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (state.isBusy) return;
    setState({ isBusy: true });
    try {
      tellOutcome(await question.run(valuesOf(event.target as HTMLFormElement), cancel.signal), done);
      element.current?.close();
    } catch (error) {
      setState({ error: error as Error });
    }
  }

  function onClose(): void {
    cancel.abort();
    open.set(null);
  }

  return (
    <dialog ref={element} aria-labelledby="dialog-title" onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <h2 id="dialog-title">{title}</h2>
        {text && <p class="muted">{text}</p>}
        {fields}
        <Fault error={state.error} />
        <div class="row end">
          <button type="button" onClick={() => element.current?.close()}>
            Cancel
          </button>
          <button type="submit" class={isDestructive ? 'destructive' : 'primary'} aria-busy={state.isBusy}>
            {state.isBusy ? 'Working…' : action}
          </button>
        </div>
      </form>
    </dialog>
  );
}

export function Dialogs(): VNode | null {
  const question = useCell(open);
  return question && <Dialog question={question} />;
}
