import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { LinksView, PageList, PageView } from '../../server/admin/memory.js';
import { Button } from '../common/button.js';
import { Ago, Empty, Fault, Pager } from '../common/parts.js';
import { type Resource, useResource } from '../common/resource.js';
import { useStill } from '../common/still.js';
import { Markdown } from './markdown.js';
import { askToDelete, askToEdit } from './page-dialogs.js';
import { folderPath, pageLink, pagePath } from './paths.js';

const PAGE = 50;

interface Folder {
  readonly owner: string;
  readonly ownerName: string;
}

function Page({ owner, ownerName, path }: Folder & { path: string }): VNode {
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
          <Button onClick={() => askToDelete(owner, ownerName, page)}>Delete</Button>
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

/** The page to show if the address names none: the list's first, and still that one when the model has saved another. */
function useFirst({ data, path, change }: Resource<PageList>): string | undefined {
  const last = useRef<{ page?: string | undefined; path?: string | undefined; change?: number | undefined }>({});
  const { page, ...before } = last.current;
  const isListed = data?.pages.some((one) => one.path === page);
  const stays = page !== undefined && path === before.path && (change === before.change || isListed);
  last.current = { page: stays ? page : data?.pages[0]?.path, path, change };
  return last.current.page;
}

export function Pages({ owner, ownerName, path }: Folder & { path: string | undefined }): VNode {
  const [{ query, offset }, setSearch] = useState({ query: '', offset: 0 });
  const search = new URLSearchParams({ query, offset: `${offset}`, limit: `${PAGE}` });
  const source = useResource<PageList>(`${folderPath(owner)}/pages?${search}`, { live: true });
  const { data, error } = source;
  const [pages, list] = useStill<PageList['pages'][number], HTMLElement>(
    source,
    data?.pages ?? [],
    (page) => page.path,
  );
  const first = useFirst(source);
  useEffect(() => {
    if (data?.pages.length === 0 && offset > 0) setSearch({ query, offset: Math.max(0, offset - PAGE) });
  }, [data]);
  const shown = path ?? first;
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
        <nav aria-label="Pages" ref={list}>
          {pages.map((page) => (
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
        {shown && <Page key={shown} owner={owner} ownerName={ownerName} path={shown} />}
        {!shown && data?.total === 0 && (
          <Empty title={query ? 'No page matches' : 'No pages yet'}>
            {!query && <p>Write one here or in any editor, or let the model save what it learns.</p>}
          </Empty>
        )}
      </div>
    </div>
  );
}
