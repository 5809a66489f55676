import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { PageList, PageView } from '../../server/admin/memory.js';
import { change } from '../common/api.js';
import { ask } from '../common/dialog.js';
import { TextField } from '../common/fields.js';
import { Ago, Button, Empty, Fault, Pager } from '../common/parts.js';
import { useResource } from '../common/resource.js';
import { goTo } from '../common/route.js';
import { folderPath, pageLink, pagePath } from './paths.js';

const PAGE = 50;

function askToEdit(owner: string, { path, title, text, version }: PageView): void {
  ask({
    title: `Edit ${title}`,
    fields: <TextField label="Markdown" name="text" value={text} rows={16} required />,
    action: 'Save',
    done: 'Saved.',
    run: (values) => change('PUT', pagePath(owner, path), { text: values('text'), version }),
  });
}

function askToDelete(owner: string, { path, title }: PageView): void {
  ask({
    title: `Delete ${title}?`,
    text: `The file ${path} goes for good.`,
    action: 'Delete',
    isDestructive: true,
    done: 'Page deleted.',
    run: () => change('DELETE', pagePath(owner, path)).then(() => goTo('memory', owner)),
  });
}

function Page({ owner, path }: { owner: string; path: string }): VNode {
  const { data: page, error } = useResource<PageView>(pagePath(owner, path), { live: true });
  if (!page) return <Fault error={error} />;
  return (
    <article class="stack">
      <div class="row spread">
        <div>
          <h2 dir="auto">{page.title}</h2>
          <small class="muted">{page.path}</small>
        </div>
        <div class="row tight small">
          <Button onClick={() => askToEdit(owner, page)}>Edit</Button>
          <Button onClick={() => askToDelete(owner, page)}>Delete</Button>
        </div>
      </div>
      {page.fault && <p class="banner warn">{page.fault}</p>}
      <pre dir="auto">{page.text}</pre>
    </article>
  );
}

export function Pages({ owner, path }: { owner: string; path: string | undefined }): VNode {
  const [{ query, offset }, setSearch] = useState({ query: '', offset: 0 });
  const search = new URLSearchParams({ query, offset: `${offset}`, limit: `${PAGE}` });
  const { data, error } = useResource<PageList>(`${folderPath(owner)}/pages?${search}`, { live: true });
  const shown = path ?? data?.pages[0]?.path;
  return (
    <div class="browser">
      <div class="index">
        <input
          type="search"
          placeholder="Search pages"
          aria-label="Search pages"
          value={query}
          onInput={(event) => setSearch({ query: event.currentTarget.value, offset: 0 })}
        />
        <Fault error={error} />
        <nav aria-label="Pages">
          {data?.pages.map((page) => (
            <a
              key={page.path}
              href={pageLink(owner, page.path)}
              aria-current={page.path === shown ? 'page' : undefined}
            >
              <span class="clipped">{page.title}</span>
              <small class="muted clipped">{page.excerpt ?? <Ago at={page.modifiedMs ?? 0} />}</small>
            </a>
          ))}
        </nav>
        <div class="small">
          <Pager
            offset={offset}
            size={PAGE}
            total={data ? (data.total ?? Infinity) : 0}
            onChange={(to) => setSearch({ query, offset: to })}
          />
        </div>
      </div>
      <div class="sheet">
        {shown && <Page key={shown} owner={owner} path={shown} />}
        {!shown && data && (
          <Empty title={query ? 'No page matches' : 'No pages yet'}>
            {!query && <p>Write one here or in any editor, or let the model save what it learns.</p>}
          </Empty>
        )}
      </div>
    </div>
  );
}
