import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { LinksView, PageList, PageView } from '../../server/admin/memory.js';
import { Button } from '../common/button.js';
import { Ago, Empty, Fault, Pager } from '../common/parts.js';
import { useResource } from '../common/resource.js';
import { Markdown } from './markdown.js';
import { askToDelete, askToEdit } from './page-dialogs.js';
import { folderPath, pageLink, pagePath } from './paths.js';

const PAGE = 50;

function Page({ owner, path }: { owner: string; path: string }): VNode {
  const { data: page, error } = useResource<PageView>(pagePath(owner, path), { live: true });
  const linked = useResource<LinksView>(page ? pagePath(owner, path, 'links') : null, { revision: page?.version });
  const { links = [], backlinks = [] } = linked.data ?? {};
  if (!page || !(linked.data ?? linked.error)) return <Fault error={error} />;

  function hrefOf(target: string): string | undefined {
    const to = links.find((link) => link.target === target)?.to;
    return to ? pageLink(owner, to) : undefined;
  }
  return (
    <article class="stack">
      <div class="row spread">
        <div>
          <h2 dir="auto">{page.title}</h2>
          <small class="muted">{[page.path, ...page.tags.map((tag) => `#${tag}`)].join(' · ')}</small>
        </div>
        <div class="row tight small">
          <Button onClick={() => askToEdit(owner, page)}>Edit</Button>
          <Button onClick={() => askToDelete(owner, page)}>Delete</Button>
        </div>
      </div>
      {page.fault && <p class="banner warn">{page.fault}</p>}
      <Markdown text={page.body} hrefOf={hrefOf} />
      {backlinks.length > 0 && (
        <nav class="row backlinks" aria-label="Linked from">
          <span class="muted">Linked from</span>
          {backlinks.map((other) => (
            <a key={other.path} href={pageLink(owner, other.path)}>
              {other.title}
            </a>
          ))}
        </nav>
      )}
    </article>
  );
}

export function Pages({ owner, path }: { owner: string; path: string | undefined }): VNode {
  const [{ query, offset }, setSearch] = useState({ query: '', offset: 0 });
  const search = new URLSearchParams({ query, offset: `${offset}`, limit: `${PAGE}` });
  const { data, error } = useResource<PageList>(`${folderPath(owner)}/pages?${search}`, { live: true });
  useEffect(() => {
    if (data?.pages.length === 0 && offset > 0) setSearch({ query, offset: Math.max(0, offset - PAGE) });
  }, [data]);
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
        {!shown && data?.total === 0 && (
          <Empty title={query ? 'No page matches' : 'No pages yet'}>
            {!query && <p>Write one here or in any editor, or let the model save what it learns.</p>}
          </Empty>
        )}
      </div>
    </div>
  );
}
