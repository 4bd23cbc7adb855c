// Fetches the parts of a profile on demand: from the page itself, or else from `numaprof view`.

declare const DecompressionStream: new (format: "gzip") => TransformStream<Uint8Array, Uint8Array>;

const loaded = new Map<string, Promise<unknown>>();

export const isServed = document.getElementById("part/profile") === null;

function fromBase64(text: string): Uint8Array {
  const binary = atob(text);
  const data = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) data[i] = binary.charCodeAt(i);
  return data;
}

async function download(name: string): Promise<Response> {
  const response = await fetch(`part/${name}${location.search}`).catch(() => {
    throw new Error("numaprof view no longer answers. Start it again and open the new address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function read(name: string): Promise<unknown> {
  const embedded = document.getElementById(`part/${name}`)?.textContent;
  if (!embedded && !isServed) return null;
  if (typeof DecompressionStream === "undefined")
    throw new Error("This report needs Chrome 80, Firefox 113, Safari 16.4 or a later browser.");
  const packed = embedded ? new Response(fromBase64(embedded)) : await download(name);
  return new Response(packed.body?.pipeThrough(new DecompressionStream("gzip"))).json();
}

/** Null for a part that a saved page left out to stay small. */
export function loadPart<T>(name: string): Promise<T | null> {
  let part = loaded.get(name);
  if (!part) {
    part = read(name);
    loaded.set(name, part);
    part.catch(() => loaded.delete(name));
  }
  return part as Promise<T | null>;
}
