/** Whether `name` is `pattern` in any letter case, where `*` stands for any text. */
export function matchesPattern(pattern: string, name: string): boolean {
  const [first = '', ...rest] = pattern.toLowerCase().split('*');
  const text = name.toLowerCase();
  const last = rest.pop();
  if (last === undefined) return text === first;
  let at = text.startsWith(first) ? first.length : -1;
  for (const middle of rest) {
    const found = at < 0 ? -1 : text.indexOf(middle, at);
    at = found < 0 ? -1 : found + middle.length;
  }
  return at >= 0 && at <= text.length - last.length && text.endsWith(last);
}
