/** One of Pleat's own errors. Its message is for the client, so it may name a field but holds no key. */
export class ApiError extends Error {
  readonly status: number;
  readonly code: string;
  readonly param: string | null;
  readonly headers: Record<string, string> = {};

  constructor(status: number, code: string, message: string, param: string | null = null) {
    super(message);
    this.status = status;
    this.code = code;
    this.param = param;
  }

  withHeader(name: string, value: string): this {
    this.headers[name] = value;
    return this;
  }
}

/** A change by a person that was not carried out. Its message is for them. */
export class Refusal extends Error {
  readonly kind: 'invalid' | 'missing' | 'conflict';

  constructor(kind: Refusal['kind'], message: string) {
    super(message);
    this.kind = kind;
  }
}

/** Something that a person can change, as it is now. */
export interface Current {
  readonly version: string;
  /** For them to read before they write over it. */
  readonly text: string;
  /** The same by field, for a thing that has several. A list has one entry on a line. */
  readonly fields?: Readonly<Record<string, string>>;
}

/** A write named a version that is no longer the stored one. */
export class Conflict extends Refusal {
  readonly current: Current;

  constructor(subject: string, current: Current) {
    super('conflict', `${subject} has changed meanwhile.`);
    this.current = current;
  }
}

/** A write that names no version holds for any. */
export function requireVersion(seen: string | undefined, subject: string, current: Current): void {
  if (seen !== undefined && seen !== current.version) throw new Conflict(subject, current);
}
