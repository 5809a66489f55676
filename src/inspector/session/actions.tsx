import type { VNode } from 'preact';
import type { Numbers } from '../../admin/ranges.js';
import type { SessionView } from '../../server/admin/sessions.js';
import { change, download } from '../common/api.js';
import { ask, type Values } from '../common/dialog.js';
import { Field, TextField } from '../common/fields.js';
import { goTo } from '../common/route.js';
import { pathOf } from './figures.js';

/** The dialogs that act on a whole session, or on a range of it. */

export const FROM_NEXT = 'It applies from the next request.';

export function NoteField(): VNode {
  return (
    <TextField label="What the summary must keep (optional)" name="note" rows={2} hint="Every price and deadline" />
  );
}

export function RangeFields({ first, last }: Numbers): VNode {
  return (
    <div class="pair">
      <Field label="First message" name="first" value={first} required />
      <Field label="Last message" name="last" value={last} required />
    </div>
  );
}

export function rangeAndNote(values: Values): Numbers & { note: string } {
  return { first: Number(values('first')), last: Number(values('last')), note: values('note') };
}

export function askToCompact(session: SessionView): void {
  ask({
    title: 'Compact now',
    text: 'Folds all but the most recent turns, and waits for the model to summarise them.',
    fields: <NoteField />,
    action: 'Compact',
    done: `Compacted. ${FROM_NEXT}`,
    run: (values, signal) => change('POST', `${pathOf(session)}/compact`, { note: values('note') }, signal),
  });
}

export function askToFile(session: SessionView, range: Numbers): void {
  ask({
    title: 'File a range',
    text: 'Folds these messages into one chapter, however much room there is.',
    fields: (
      <>
        <RangeFields {...range} />
        <NoteField />
        <TextField label="Your own summary (optional)" name="story" hint="Leave it blank for the model to write" />
      </>
    ),
    action: 'File',
    done: `Filed. ${FROM_NEXT}`,
    run(values, signal) {
      const story = values('story').trim() || undefined;
      return change('POST', `${pathOf(session)}/file`, { ...rangeAndNote(values), story }, signal);
    },
  });
}

export function askToBind(session: SessionView, range: Numbers): void {
  ask({
    title: 'Bind an arc',
    text: 'The model writes one shorter summary from the chapters that fill this range. They stay stored under it.',
    fields: (
      <>
        <RangeFields {...range} />
        <NoteField />
      </>
    ),
    action: 'Bind',
    done: `Bound. ${FROM_NEXT}`,
    run: (values, signal) => change('POST', `${pathOf(session)}/bind`, rangeAndNote(values), signal),
  });
}

export function askToExport(session: SessionView): void {
  ask({
    title: 'Export this session',
    fields: (
      <>
        <label class="check">
          <input type="radio" name="format" value="markdown" defaultChecked /> Markdown, to read
        </label>
        <label class="check">
          <input type="radio" name="format" value="json" /> JSON, to import into another Pleat
        </label>
      </>
    ),
    action: 'Download',
    run(values) {
      const format = values('format');
      return download(
        `${pathOf(session)}/export?format=${format}`,
        `pleat-${session.key}.${format === 'json' ? 'json' : 'md'}`,
      );
    },
  });
}

export function askToDelete(session: SessionView): void {
  ask({
    title: 'Delete this session?',
    text: 'Its stored messages, summaries and edits go for good. The chat in your client stays as it is.',
    action: 'Delete',
    isDestructive: true,
    done: 'Session deleted.',
    run: () => change('DELETE', pathOf(session)).then(() => goTo()),
  });
}
