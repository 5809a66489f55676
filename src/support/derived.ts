/** `derive`, run once for each list. Lists here are not changed once read, but one that has grown is read again. */
export function derived<Item, Result>(derive: (list: readonly Item[]) => Result): (list: readonly Item[]) => Result {
  const results = new WeakMap<readonly Item[], { length: number; result: Result }>();
  return (list) => {
    const known = results.get(list);
    if (known?.length === list.length) return known.result;
    const result = derive(list);
    results.set(list, { length: list.length, result });
    return result;
  };
}
