// Text that the reader takes out of the page: code to copy, and a file to download.

import { Child, h } from "../dom";

export function copyable(code: string): Child {
  const button = h("button.copy", { onclick, "aria-live": "polite" }, "Copy");
  const text = h("pre.code", {}, code);

  function onclick(): void {
    navigator.clipboard.writeText(`${code}\n`).then(
      () => (button.textContent = "Copied"),
      () => (button.textContent = "The browser refused; select the text"),
    );
  }

  button.addEventListener("blur", () => (button.textContent = "Copy"));
  return h("div.copyable", {}, text, button);
}

export function downloadLink(label: string, fileName: string, text: string): HTMLElement {
  const href = `data:text/plain;charset=utf-8,${encodeURIComponent(text)}`;
  return h("a.button", { href, download: fileName }, label);
}
