import type { Fact } from './chapter.js';

/** A fact as a person reads and edits it. The inspector imports this, and so it stands apart from the schemas. */
export const lineOf = ({ subject, value }: Fact): string => (subject ? `${subject}: ${value}` : value);
