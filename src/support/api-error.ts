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

/** An operation on rules or memory that was not carried out. Its message is for the person who asked. */
export class Refusal extends Error {
  readonly kind: 'invalid' | 'missing' | 'conflict';

  constructor(kind: Refusal['kind'], message: string) {
    super(message);
    this.kind = kind;
  }
}
