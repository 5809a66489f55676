import { createContext, type VNode } from 'preact';
import { useContext, useRef, useState } from 'preact/hooks';
import { counted } from '../../support/numbers.js';
import { useResource } from './resource.js';
import type { Typed } from './unsaved.js';

/** The dialog that a field stands in, which holds its text. */
export interface Form {
  readonly typed: Readonly<Record<string, Typed>>;
  /** What a conflict has shown to be stored now. It takes the place of a field's `value`. */
  readonly stored: Readonly<Record<string, string>>;
  /** Set during a save, after which whatever was typed meanwhile would be gone. */
  readonly isLocked: boolean;
  onType(name: string, typed: Typed, stored: string): void;
}

export const FormContext = createContext<Form>({ typed: {}, stored: {}, isLocked: false, onType() {} });

interface FieldProps {
  readonly label: string;
  readonly name: string;
  readonly value?: string | number;
  readonly hint?: string;
  readonly required?: boolean;
}

interface Control {
  readonly name: string;
  readonly value: string;
  readonly required: boolean | undefined;
  readonly placeholder: string | undefined;
  readonly readOnly: boolean;
  onInput(event: { currentTarget: { value: string } }): void;
}

function useControl({ label, name, value = '', hint, required }: FieldProps): Control {
  const form = useContext(FormContext);
  const stored = form.stored[name] ?? String(value);
  return {
    name,
    required,
    placeholder: hint,
    value: form.typed[name]?.text ?? stored,
    readOnly: form.isLocked,
    onInput: ({ currentTarget }) => form.onType(name, { label, text: currentTarget.value }, stored),
  };
}

export function Field(props: FieldProps): VNode {
  const kind = typeof props.value === 'number' ? ({ type: 'number', min: 1 } as const) : ({ type: 'text' } as const);
  return (
    <label class="field">
      <span>{props.label}</span>
      <input {...useControl(props)} {...kind} autocomplete="off" />
    </label>
  );
}

/** With `isPriced`, it tells what the text costs as it is typed. */
export function TextField(props: FieldProps & { readonly rows?: number; readonly isPriced?: boolean }): VNode {
  const { label, rows = 3, isPriced } = props;
  const control = useControl(props);
  const { data } = useResource<{ tokens: number }>(isPriced ? '/count' : null, { body: { text: control.value } });
  return (
    <div class="priced">
      <label class="field">
        <span>{label}</span>
        <textarea {...control} rows={rows} dir="auto" />
      </label>
      {data && <small class="muted">about {counted(data.tokens, 'token')}</small>}
    </div>
  );
}

export function Check(props: { label: string; name: string; value?: string; isChecked: boolean }): VNode {
  const { label, name, value = 'on', isChecked } = props;
  const textOf = (isOn: boolean): string => (isOn ? 'Yes' : 'No');
  // Several boxes may share a name.
  const control = useControl({ label, name: `${name} ${value}`, value: textOf(isChecked) });
  return (
    <label class="check">
      <input
        type="checkbox"
        name={name}
        value={value}
        checked={control.value === textOf(true)}
        onClick={(event) => control.readOnly && event.preventDefault()}
        onInput={({ currentTarget }) => control.onInput({ currentTarget: { value: textOf(currentTarget.checked) } })}
      />
      {label}
    </label>
  );
}

interface ChoiceProps {
  readonly label: string;
  readonly options: readonly string[];
  readonly value: string;
  /** A choice is stored, so one that keys step to counts only at Enter, or when the focus leaves. */
  readonly isSaved?: boolean;
  /** What to call an option, if not by its value. */
  nameOf?(option: string): string;
  onChange(value: string): void;
}

export function Choice({ label, options, value, isSaved, nameOf = String, onChange }: ChoiceProps): VNode {
  const [steppedTo, setSteppedTo] = useState<string>();
  const isStepping = useRef(false);

  function choose(option: string | undefined): void {
    setSteppedTo(undefined);
    if (option !== undefined && option !== value) onChange(option);
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === 'Escape') choose(undefined);
    else if (event.key !== 'Enter') {
      // The browser reports the change that a key makes before any timer runs.
      isStepping.current = true;
      setTimeout(() => {
        isStepping.current = false;
      });
    } else if (steppedTo !== undefined) {
      event.preventDefault();
      choose(steppedTo);
    }
  }

  return (
    <label class="choice">
      <span>{label}</span>
      <select
        aria-label={label}
        value={steppedTo ?? value}
        onKeyDown={onKeyDown}
        onBlur={() => choose(steppedTo)}
        onChange={({ currentTarget }) => (isSaved && isStepping.current ? setSteppedTo : choose)(currentTarget.value)}
      >
        {options.map((option) => (
          <option key={option} value={option}>
            {nameOf(option)}
          </option>
        ))}
      </select>
    </label>
  );
}
