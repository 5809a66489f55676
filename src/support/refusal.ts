/** An operation on rules or memory that was not carried out. Its message is for the person who asked. */
export class Refusal extends Error {
  readonly kind: 'invalid' | 'missing' | 'conflict';

  constructor(kind: Refusal['kind'], message: string) {
    super(message);
    this.kind = kind;
  }
}
