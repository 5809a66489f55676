/** How a page names another. The inspector's page reads links with this too, so it imports nothing. */

/** `[[target]]`, `[[target#heading]]` and `[[target|label]]`, whose bar a table writes as `\|`. */
export const WIKI_LINK = /\[\[([^[\]\n|#\\]{1,200})(?:#[^[\]\n|]{0,200}?)?(?:\\?\|([^[\]\n]{0,200}))?\]\]/;

/** The address in `[label](address)`, or in a line `[name]: address`. */
export const MARKDOWN_LINK =
  /(?:\]\(|^ {0,3}\[[^^[\]\n]{1,200}\]:)[ \t]*(?:<([^<>\n]{1,300})>|((?:[^\s()]|\([^\s()]{0,50}\)){1,300})(?=\)|[ \t]+["']|[ \t]*$))/m;

/** The page that a Markdown link's address names. Undefined for the web, or for a heading of the same page. */
export function targetOf(address: string): string | undefined {
  const path = /^([a-z][a-z\d+.-]*:|\/\/)/i.test(address) ? '' : address.replace(/#.*/, '');
  try {
    return decodeURIComponent(path) || undefined;
  } catch {
    return path;
  }
}
