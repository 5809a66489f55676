import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Outcome } from '../../admin/views.js';
import type { Current } from '../../support/api-error.js';
import type { Refused } from './api.js';
import { Button } from './button.js';
import { Cell, keptCell, useCell } from './cell.js';
import { type Form, FormContext } from './fields.js';
import { tellOutcome } from './notices.js';
import { Fault } from './parts.js';
import { TYPING_MS } from './resource.js';
import { linkTo, route } from './route.js';
import { forget, keep, type Origin, unsaved } from './unsaved.js';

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
  /** What typed text is kept under, such as a path of the API. Without it, the address and the title. */
  readonly item?: string;
  /** Saves the text as something new, if what it was for has gone. Fields of the same name keep their text. */
  readonly instead?: Question & {
    /** It leaves what is stored alone, so it is also offered after a conflict. */
    readonly keepsBoth?: boolean;
  };
  /** Asks the server what `run` would do. */
  preview?(values: Values, attempt: Attempt): Promise<Outcome>;
  run(values: Values, attempt: Attempt): Promise<unknown>;
}

interface Opened {
  readonly question: Question;
  readonly item: string;
  readonly origin: Origin;
  /** It holds text from an earlier time. */
  readonly isResumed: boolean;
}

/** Outside any view, so that what is being typed outlives whatever the chat changes meanwhile. */
const open = new Cell<Opened | null>(null);
/** So that a reload opens it again. */
const openItem = keptCell<string>('pleat-dialog', '');
open.listen(() => openItem.set(open.value?.item ?? ''));

/** Of what the page shows. A preview is asked for again when it changes, since the chat goes on behind a dialog. */
export const shownRevision = new Cell<string | undefined>(undefined);

function show(question: Question, dialog?: Origin['dialog']): void {
  const { title, item = `${linkTo(...route.value)} ${title}` } = question;
  const earlier = unsaved.value[item];
  const origin = { title, place: earlier?.place ?? route.value, dialog, version: (earlier ?? question).version };
  open.set({ question, item, origin, isResumed: earlier !== undefined });
}

export const ask = (question: Question): void => show(question);

const dialogs = new Map<string, (given: readonly unknown[]) => void>();

/** Gives the function that asks a question, which can then be opened again without its button. `given` must be JSON. */
export function resumable<Given extends unknown[]>(
  name: string,
  questionOf: (...given: Given) => Question,
): (...given: Given) => void {
  const asking = (...given: Given): void => show(questionOf(...given), { name, given });
  dialogs.set(name, (given) => asking(...(given as Given)));
  return asking;
}

export function resume(item: string): void {
  const dialog = unsaved.value[item]?.dialog;
  if (dialog) dialogs.get(dialog.name)?.(dialog.given);
}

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

/** The second click of a double click would go over a conflict that the first has just shown. */
function once(event: MouseEvent): void {
  if (event.detail > 1) event.preventDefault();
}

/** Has the dialog grow upwards from here on, so that a preview that arrives does not move its buttons. */
function holdFoot(dialog: HTMLDialogElement): void {
  dialog.style.setProperty('--foot', `${100 - (100 * dialog.getBoundingClientRect().bottom) / innerHeight}dvh`);
}

function Dialog({ opened }: { opened: Opened }): VNode {
  const { question, item, origin, isResumed } = opened;
  const { title, text, fields, action, isDestructive, done, preview, instead } = question;
  const element = useRef<HTMLDialogElement>(null);
  const form = useRef<HTMLFormElement>(null);
  const [cancel] = useState(() => new AbortController());
  const [state, setState] = useState<{ isBusy?: boolean; error?: Refused }>({});
  const [current, setCurrent] = useState<Current>();
  const version = current?.version ?? (question.version && origin.version);
  const typed = useCell(unsaved)[item]?.fields;
  const revision = useCell(shownRevision);
  const [edits, setEdits] = useState(0);
  const [foreseen, setForeseen] = useState<Pick<Outcome, 'warning' | 'effects'>>();
  const close = (): void => element.current?.close();
  useLayoutEffect(() => {
    element.current?.showModal();
    if (preview && element.current) holdFoot(element.current);
    // The browser would give the focus to the box that the fields scroll in.
    form.current?.querySelector<HTMLElement>('input, textarea')?.focus();
  }, []);
  // It belongs to the view that it was opened on.
  useLayoutEffect(() => route.listen(close), []);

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
  }, [edits, version, revision]);

  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (state.isBusy) return;
    setState({ isBusy: true });
    try {
      tellOutcome(
        await question.run(valuesOf(event.target as HTMLFormElement), { signal: cancel.signal, version }),
        done,
      );
      forget(item);
      close();
    } catch (thrown) {
      const error = thrown as Refused;
      setState({ error });
      setCurrent(error.current ?? current);
    }
  }

  function onInput(): void {
    setEdits(edits + 1);
    if (state.error && !state.error.current) setState({});
  }

  function onClose(): void {
    cancel.abort();
    if (open.value === opened) open.set(null);
  }

  function discard(): void {
    forget(item);
    close();
  }

  const context: Form = {
    typed: typed ?? {},
    stored: current?.fields ?? {},
    isLocked: state.isBusy ?? false,
    onType: (name, now, stored) => keep(item, origin, name, now, stored),
  };
  const status = state.error?.status;
  const other = status === 404 || (status === 409 && instead?.keepsBoth) ? instead : undefined;
  return (
    <dialog ref={element} aria-labelledby="dialog-title" onClose={onClose}>
      <form ref={form} onSubmit={submit} onInput={onInput}>
        <h2 id="dialog-title">{title}</h2>
        {(text || fields) && (
          <div class="stack body">
            {text && <p class="muted">{text}</p>}
            {isResumed && typed && <p class="banner warn">You typed this earlier, and it is not saved yet.</p>}
            <FormContext.Provider value={context}>{fields}</FormContext.Provider>
          </div>
        )}
        <div class="stack outcome">
          {state.error ? <Fault error={state.error} /> : preview && <Preview outcome={foreseen} />}
        </div>
        <div class="row end">
          <span class="row others">
            {typed && !state.isBusy && <Button onClick={discard}>Discard</Button>}
            {other && (
              <Button onClick={() => open.set({ ...opened, question: other, isResumed: false })}>{other.title}</Button>
            )}
          </span>
          <button type="button" onClick={close}>
            {typed ? 'Keep for later' : 'Cancel'}
          </button>
          <button
            type="submit"
            class={isDestructive ? 'destructive' : 'primary'}
            aria-busy={state.isBusy}
            onClick={once}
          >
            {state.isBusy ? 'Working…' : action}
          </button>
        </div>
      </form>
    </dialog>
  );
}

export function Dialogs(): VNode | null {
  const opened = useCell(open);
  useEffect(() => resume(openItem.value), []);
  // Nothing of one question's state may pass to the next.
  return opened && <Dialog key={opened} opened={opened} />;
}
