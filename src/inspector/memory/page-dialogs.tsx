import type { PageView } from '../../server/admin/memory.js';
import { change } from '../common/api.js';
import { ask, type Question, resumable } from '../common/dialog.js';
import { Field, TextField } from '../common/fields.js';
import { goTo } from '../common/route.js';
import { folderPath, pagePath } from './paths.js';

function newPage(owner: string, title = '', content = ''): Question {
  return {
    title: 'New page',
    item: `${folderPath(owner)}/pages`,
    fields: (
      <>
        <Field label="Title" name="title" value={title} required />
        <TextField
          label="Content"
          name="content"
          value={content}
          rows={8}
          hint="Markdown, with [[links]] to other pages"
          required
        />
      </>
    ),
    action: 'Save',
    done: 'Saved.',
    async run(values) {
      const note = { title: values('title'), content: values('content') };
      const page = await change<PageView>('POST', `${folderPath(owner)}/pages`, note);
      goTo('memory', owner, 'pages', page.path);
      return page;
    },
  };
}

export const askForPage = resumable('new page', newPage);

/** For text whose page or proposal has gone. */
export function asNewPage(owner: string, title: string, content: string): Question['instead'] {
  return { ...newPage(owner, title, content), title: 'Save as a new page', keepsBoth: true };
}

function editing(owner: string, { path, title, text, version }: PageView): Question {
  return {
    title: `Edit ${title}`,
    item: pagePath(owner, path),
    fields: <TextField label="Markdown" name="content" value={text} rows={16} required />,
    action: 'Save',
    done: 'Saved.',
    version,
    instead: asNewPage(owner, title, text),
    run: (values, { version }) => change('PUT', pagePath(owner, path), { text: values('content'), version }),
  };
}

export const askToEdit = resumable('edit page', editing);

export function askToDelete(owner: string, ownerName: string, { path, title, version }: PageView): void {
  ask({
    title: `Delete ${title}?`,
    text: `The file ${path} in the folder ${ownerName} goes. Undo, under Changes, brings it back.`,
    action: 'Delete',
    isDestructive: true,
    done: 'Page deleted.',
    version,
    async run(_, { version }) {
      const outcome = await change('DELETE', `${pagePath(owner, path)}&version=${version}`);
      goTo('memory', owner);
      return outcome;
    },
  });
}
