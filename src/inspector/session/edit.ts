import type { Outcome } from '../../admin/views.js';
import { change, type Method, read } from '../common/api.js';
import { ask, type Question, type Values } from '../common/dialog.js';
import { report } from '../common/notices.js';

/** A change to a session, whose effects the server can tell ahead. */
interface Edit extends Omit<Question, 'preview' | 'run'> {
  readonly method?: Method;
  readonly path: string;
  body?(values: Values): object;
}

type Asking = Question & Required<Pick<Question, 'preview'>>;

export function questionOf({ method = 'POST', path, body, ...question }: Edit): Asking {
  return {
    item: path,
    ...question,
    preview: (values, { version, signal }) =>
      read(method, `${path}?preview=true`, { ...body?.(values), version }, signal),
    run: (values, { version, signal }) => change(method, path, { ...body?.(values), version }, signal),
  };
}

export const askToChange = (edit: Edit): void => ask(questionOf(edit));

/** For a change without fields: made at once, unless there is something to warn of. */
export async function changeOrAsk(edit: Edit): Promise<void> {
  const question = questionOf(edit);
  const given = [() => '', { version: edit.version, signal: new AbortController().signal }] as const;
  const isPlain = await question.preview(...given).then(
    ({ warning }: Outcome) => warning === null,
    () => false,
  );
  if (isPlain) report(question.run(...given), edit.done);
  else ask(question);
}
