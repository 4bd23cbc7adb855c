// The view's state, which lives in the address so that a link or the back button restores it.

export type Changes = Record<string, string | number | null | undefined>;

/** These follow the reader from page to page. */
const SHARED = ["from", "to", "theme"];

/** These say what a view is about. The others are its settings. */
const SUBJECT = ["site", "file", "function", "line"];

function parse(hash = location.hash): [string, URLSearchParams] {
  const [name, query] = hash.replace(/^#\/?/, "").split("?");
  return [name || "overview", new URLSearchParams(query)];
}

export function pageName(): string {
  return parse()[0];
}

export function parameter(name: string): string | null {
  return parse()[1].get(name);
}

/** A parameter that must be a whole number below `limit`. */
export function indexParameter(name: string, limit: number): number | null {
  const text = parameter(name) ?? "";
  return /^\d+$/.test(text) && Number(text) < limit ? Number(text) : null;
}

function address(name: string, parameters: URLSearchParams, changes: Changes): string {
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === undefined || value === "") parameters.delete(key);
    else parameters.set(key, String(value));
  }
  const query = parameters.toString();
  return `#/${name}${query && "?"}${query}`;
}

/** The same for all addresses of one view. */
export function addressKey(hash: string): string {
  const [name, parameters] = parse(hash);
  parameters.sort();
  return address(name, parameters, { theme: null });
}

export function subjectOf(hash: string): string {
  const [name, parameters] = parse(hash);
  return JSON.stringify([name, ...SUBJECT.map((key) => parameters.get(key))]);
}

/** A link to a page, with only the shared state and `changes`. */
export function linkTo(name: string, changes: Changes = {}): string {
  const shared = [...parse()[1]].filter(([key]) => SHARED.includes(key));
  return address(name, new URLSearchParams(shared), changes);
}

/** A link to this page, with all of its state. */
export function linkHere(changes: Changes): string {
  return address(...parse(), changes);
}

export function go(changes: Changes): void {
  location.hash = linkHere(changes);
}

/** Records a change that the page has already drawn by itself. */
export function remember(changes: Changes): void {
  history.replaceState(history.state, "", linkHere(changes));
}
