import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { counted } from './format.js';
import { useResource } from './resource.js';

interface FieldProps {
  readonly label: string;
  readonly name: string;
  readonly value?: string | number;
  readonly hint?: string;
  readonly required?: boolean;
}

export function Field({ label, name, value = '', hint, required }: FieldProps): VNode {
  const kind = typeof value === 'number' ? ({ type: 'number', min: 1 } as const) : ({ type: 'text' } as const);
  const shared = { name, required, placeholder: hint, defaultValue: String(value), autocomplete: 'off' };
  return (
    <label class="field">
      <span>{label}</span>
      <input {...shared} {...kind} />
    </label>
  );
}

/** With `isPriced`, it tells what the text costs as it is typed. */
export function TextField(props: FieldProps & { readonly rows?: number; readonly isPriced?: boolean }): VNode {
  const { label, name, value = '', hint, required, rows = 3, isPriced } = props;
  const [text, setText] = useState(String(value));
  const { data } = useResource<{ tokens: number }>(isPriced ? '/count' : null, { body: { text } });
  return (
    <div class="priced">
      <label class="field">
        <span>{label}</span>
        <textarea
          {...{ name, rows, required }}
          dir="auto"
          placeholder={hint}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
      </label>
      {data && <small class="muted">about {counted(data.tokens, 'token')}</small>}
    </div>
  );
}

export function Check(props: { label: string; name: string; value?: string; isChecked: boolean }): VNode {
  return (
    <label class="check">
      <input type="checkbox" name={props.name} value={props.value ?? 'on'} defaultChecked={props.isChecked} />
      {props.label}
    </label>
  );
}

interface ChoiceProps {
  readonly label: string;
  readonly options: readonly string[];
  readonly value: string;
  /** What to call an option, if not by its value. */
  nameOf?(option: string): string;
  onChange(value: string): void;
}

export function Choice({ label, options, value, nameOf = String, onChange }: ChoiceProps): VNode {
  return (
    <label class="choice">
      <span>{label}</span>
      <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {options.map((option) => (
          <option key={option} value={option}>
            {nameOf(option)}
          </option>
        ))}
      </select>
    </label>
  );
}
