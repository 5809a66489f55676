/** What a server says of one model. */
export interface Facts {
  /** The window of one request as the model is loaded, never the length that it was trained to. */
  readonly served: number | undefined;
  readonly supportsTools: boolean;
}

export const NO_FACTS: Facts = { served: undefined, supportsTools: false };

export function smallest(windows: readonly (number | undefined)[]): number | undefined {
  const known = windows.filter((window) => window !== undefined);
  return known.length > 0 ? Math.min(...known) : undefined;
}
