import type { VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import type { StatusView } from '../../server/admin/overview.js';
import type { MemoryView, ProposalView } from '../../server/admin/review.js';
import { sum } from '../../support/numbers.js';
import { Button } from '../common/button.js';
import { keptCell } from '../common/cell.js';
import { Changes } from '../common/changes.js';
import { Choice } from '../common/fields.js';
import { Fault, Tabs } from '../common/parts.js';
import { type Resource, useResource } from '../common/resource.js';
import { goTo, linkTo, settleOn } from '../common/route.js';
import { Graph } from './graph.js';
import { Lint } from './lint.js';
import { askForPage } from './page-dialogs.js';
import { Pages } from './pages.js';
import { folderPath } from './paths.js';
import { Proposals } from './proposals.js';
import { Saves } from './saves.js';

const TABS = {
  pages: 'Pages',
  graph: 'Links',
  proposals: 'Proposals',
  saves: 'Unseen',
  lint: 'Lint',
  changes: 'Changes',
};

/** How many proposals and unseen saves a folder has. */
function waitingIn({ proposals, saves }: MemoryView, owner: string): number {
  return (
    sum(proposals, (one) => (one.owner === owner ? one.count : 0)) + sum(saves, (one) => Number(one.owner === owner))
  );
}

function labelOf(memory: MemoryView, owner: string): string {
  const [name, waiting] = [memory.names[owner] ?? owner, waitingIn(memory, owner)];
  return waiting > 0 ? `${name} (${waiting} waiting)` : name;
}

/** For an address that names no folder. */
const lastOwner = keptCell('pleat-folder', '');

interface Props {
  readonly status: StatusView;
  readonly memory: Resource<MemoryView>;
  /** The folder, the tab and the page. */
  readonly place: readonly string[];
}

export function MemoryPage({ status, memory: source, place }: Props): VNode {
  const { data: memory, error } = source;
  const [owner, named = '', path] = place;
  // Only the address says which folder is shown, since the list of folders changes whenever a new tenant saves.
  useLayoutEffect(() => {
    const usual = memory?.owners.includes(lastOwner.value) ? lastOwner.value : memory?.owners[0];
    if (owner) lastOwner.set(owner);
    else if (usual) settleOn('memory', usual);
  }, [owner, memory]);
  const tab = Object.hasOwn(TABS, named) ? named : 'pages';
  const proposals = useResource<ProposalView[]>(owner ? `${folderPath(owner)}/proposals` : null, { live: true });
  if (!memory || !owner) return <Fault error={error} />;

  const saves = memory.saves.filter((save) => save.owner === owner);
  const counts: Record<string, number | undefined> = { proposals: proposals.data?.length, saves: saves.length };
  const tabs = Object.entries(TABS).map(([name, label]) => ({
    label,
    href: linkTo('memory', owner, name),
    isCurrent: name === tab,
    count: counts[name],
  }));
  return (
    <>
      <div class="heading">
        <div>
          <h1>Memory</h1>
          <p class="muted clipped">Markdown pages in {`${memory.root}/${owner}`}</p>
        </div>
        <div class="row">
          <Choice
            label="Folder"
            options={[...new Set([...memory.owners, owner])]}
            value={owner}
            nameOf={(name) => labelOf(memory, name)}
            onChange={(to) => goTo('memory', to, tab)}
          />
          <Button kind="primary" onClick={() => askForPage(owner)}>
            New page
          </Button>
        </div>
      </div>
      {!status.usesMemory && (
        <p class="banner warn">
          Memory is off, so no chat reads these pages. Set <code>memory.enabled</code> in the config to turn it on.
        </p>
      )}
      <section class="card reader memory" key={owner}>
        <Tabs label="Views" tabs={tabs} />
        {tab === 'pages' && <Pages owner={owner} ownerName={memory.names[owner] ?? owner} path={path} />}
        {tab === 'graph' && <Graph owner={owner} />}
        {tab === 'proposals' && <Proposals owner={owner} proposals={proposals} />}
        {tab === 'saves' && <Saves memory={source} saves={saves} />}
        {tab === 'lint' && <Lint owner={owner} />}
        {tab === 'changes' && <Changes path={folderPath(owner)} />}
      </section>
    </>
  );
}
