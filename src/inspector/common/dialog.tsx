import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Outcome } from '../../admin/views.js';
import type { Refused } from './api.js';
import { Cell, useCell } from './cell.js';
import { tellOutcome } from './notices.js';
import { Fault } from './parts.js';
import { TYPING_MS } from './resource.js';
import { route } from './route.js';

/** The text of a form's field, or '' if it has none of that name. */
export type Values = (name: string) => string;

export interface Attempt {
  readonly signal: AbortSignal;
  /** The latest that the person has been shown: the question's, or that of a conflict since. */
  readonly version: string | undefined;
}

export interface Question {
  readonly title: string;
  readonly text?: string;
  readonly fields?: ComponentChildren;
  /** The label of the button. */
  readonly action: string;
  readonly isDestructive?: boolean;
  readonly done?: string;
  /** Of what is being changed, as it was shown. */
  readonly version?: string;
  /** Asks the server what `run` would do. */
  preview?(values: Values, attempt: Attempt): Promise<Outcome>;
  run(values: Values, attempt: Attempt): Promise<unknown>;
}

/** Outside any view, so that what is being typed outlives whatever the chat changes meanwhile. */
const open = new Cell<Question | null>(null);

export const ask = (question: Question): void => open.set(question);

export function valuesOf(form: HTMLFormElement): Values {
  const data = new FormData(form);
  return (name) => data.getAll(name).join('\n');
}

function Preview({ outcome }: { outcome: Pick<Outcome, 'warning' | 'effects'> | undefined }): VNode {
  return (
    <div class="stack preview" aria-live="polite">
      {outcome?.warning && <p class="banner warn">{outcome.warning}</p>}
      {outcome && outcome.effects.length > 0 && <p class="banner">{outcome.effects.join(' ')}</p>}
    </div>
  );
}

function Dialog({ question }: { question: Question }): VNode {
  const { title, text, fields, action, isDestructive, done, preview } = question;
  const element = useRef<HTMLDialogElement>(null);
  const form = useRef<HTMLFormElement>(null);
  const [cancel] = useState(() => new AbortController());
  const [state, setState] = useState<{ isBusy?: boolean; error?: Refused }>({});
  const [version, setVersion] = useState(question.version);
  const [edits, setEdits] = useState(0);
  const [foreseen, setForeseen] = useState<Pick<Outcome, 'warning' | 'effects'>>();
  const close = (): void => element.current?.close();
  useLayoutEffect(() => element.current?.showModal(), []);
  // It belongs to the view that it was opened on, but typed text is not thrown away.
  useLayoutEffect(() => (edits === 0 ? route.listen(close) : undefined), [edits]);

  useEffect(() => {
    const stop = new AbortController();
    async function look(): Promise<void> {
      if (!preview || !form.current) return;
      const asking = preview(valuesOf(form.current), { signal: stop.signal, version });
      const outcome = await asking.catch(({ message }: Error) => ({ warning: message, effects: [] }));
      if (!stop.signal.aborted) setForeseen(outcome);
    }
    const timer = setTimeout(look, edits === 0 ? 0 : TYPING_MS);
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [edits, version]);

  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (state.isBusy) return;
    setState({ isBusy: true });
    try {
      tellOutcome(
        await question.run(valuesOf(event.target as HTMLFormElement), { signal: cancel.signal, version }),
        done,
      );
      close();
    } catch (thrown) {
      const error = thrown as Refused;
      setState({ error });
      setVersion(error.current?.version ?? version);
    }
  }

  function onInput(): void {
    setEdits(edits + 1);
    if (state.error && !state.error.current) setState({});
  }

  function onClose(): void {
    cancel.abort();
    open.set(null);
  }

  return (
    <dialog ref={element} aria-labelledby="dialog-title" onClose={onClose}>
      <form ref={form} class="stack" onSubmit={submit} onInput={onInput}>
        <h2 id="dialog-title">{title}</h2>
        {text && <p class="muted">{text}</p>}
        {fields}
        {state.error ? <Fault error={state.error} /> : preview && <Preview outcome={foreseen} />}
        <div class="row end">
          <button type="button" onClick={close}>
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
