import type { ComponentChildren, VNode } from 'preact';

interface Props {
  readonly kind?: string;
  readonly disabled?: boolean;
  /** Quick clicks count one by one, as on a pager. */
  readonly repeats?: boolean;
  readonly children: ComponentChildren;
  onClick(): void;
}

/** The second click of a double click does nothing, since another row's button may be under the pointer by then. */
export function Button({ kind, repeats, onClick, ...rest }: Props): VNode {
  return <button type="button" class={kind} onClick={({ detail }) => (detail < 2 || repeats) && onClick()} {...rest} />;
}
