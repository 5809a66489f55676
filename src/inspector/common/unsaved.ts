import { keptCell } from './cell.js';

/** What a person has typed and not saved, in any form of the page. */

export interface Typed {
  readonly label: string;
  readonly text: string;
}

/** Says what the text is for, and how to get back to it. */
export interface Origin {
  readonly title: string;
  /** The parts of the address at which it was typed. */
  readonly place: readonly string[];
  /** Of the stored text that it was begun on, so that it never goes over a newer one unseen. */
  readonly version?: string | undefined;
  /** The dialog that opens it again, and that dialog's arguments. */
  readonly dialog?: { readonly name: string; readonly given: readonly unknown[] } | undefined;
}

export interface Unsaved extends Origin {
  /** By name. Only those that differ from what is stored, so that a save leaves the others as they are by then. */
  readonly fields: Readonly<Record<string, Typed>>;
}

/** By item, which holds the session or folder. Like the token, it is for this tab alone, so closing the tab asks first. */
export const unsaved = keptCell<Readonly<Record<string, Unsaved>>>('pleat-unsaved', {});
addEventListener('beforeunload', (event) => Object.keys(unsaved.value).length > 0 && event.preventDefault());

export function forget(item: string): void {
  const { [item]: _, ...others } = unsaved.value;
  unsaved.set(others);
}

/** Keeps what was typed into one field, which held `stored` before. */
export function keep(item: string, origin: Origin, name: string, typed: Typed, stored: string | undefined): void {
  const { [name]: _, ...others } = unsaved.value[item]?.fields ?? {};
  const fields = typed.text === stored ? others : { ...unsaved.value[item]?.fields, [name]: typed };
  if (Object.keys(fields).length === 0) forget(item);
  else unsaved.set({ ...unsaved.value, [item]: { ...origin, fields } });
}
