// Splits source text into lines of highlighted elements, from Prism's tokens and not its markup.

import Prism from "prismjs/components/prism-core";
import "prismjs/components/prism-clike";
import "prismjs/components/prism-c";
import "prismjs/components/prism-cpp";
import "prismjs/components/prism-fortran";
import "prismjs/components/prism-go";
import "prismjs/components/prism-rust";

import { Child, h } from "./dom";
import { baseName } from "./format";

/** Beyond these, the grammars' regular expressions could hold up the page. */
const MAX_TEXT_LENGTH = 1_000_000;
const LONG_LINE = /^.{2000}/m;

/** In fixed-form Fortran, a mark in the first column starts a comment. */
const fixedFormFortran: Prism.Grammar = {
  "fixed-comment": { pattern: /^[c*].*/im, alias: "comment", greedy: true },
  ...Prism.languages.fortran,
};

const GRAMMARS: [RegExp, Prism.Grammar][] = [
  [/\.c$/, Prism.languages.c],
  [/\.(f|for|ftn|f77)$/i, fixedFormFortran],
  [/\.f\d\d$/i, Prism.languages.fortran],
  [/\.rs$/, Prism.languages.rust],
  [/\.go$/, Prism.languages.go],
  [/\.([ch](pp|xx|\+\+)?|cc|hh|cuh?|[it]pp|tcc|inl)$|^[^.]+$/i, Prism.languages.cpp],
];

export const assembly: Prism.Grammar = {
  comment: /[;#].*|<.*>/,
  keyword: /^(?:(?:lock|rep\w*) )?[a-z]\w*/im,
  number: /\b(?:0x[\da-f]+|\d+)\b/i,
  function: /\[|\]/,
};

Prism.manual = true;

export function grammarFor(path: string): Prism.Grammar | null {
  return GRAMMARS.find(([pattern]) => pattern.test(baseName(path)))?.[1] ?? null;
}

type Piece = [text: string, classes: string];

/** Returns a function that makes the elements of a line, counted from 0. */
export function highlight(text: string, grammar: Prism.Grammar | null): (line: number) => Child {
  const lines: Piece[][] = [[]];
  function add(stream: Prism.TokenStream, classes: string): void {
    if (typeof stream === "string") {
      stream.split("\n").forEach((piece, i) => {
        if (i > 0) lines.push([]);
        if (piece) lines[lines.length - 1].push([piece, classes]);
      });
    } else if (Array.isArray(stream)) {
      for (const token of stream) add(token, classes);
    } else {
      const names = [stream.type, stream.alias ?? []].flat();
      add(stream.content, names.map((name) => `token-${name}`).join("."));
    }
  }
  const isPlain = !grammar || text.length > MAX_TEXT_LENGTH || LONG_LINE.test(text);
  add(isPlain ? text : Prism.tokenize(text, grammar), "");
  return (line) =>
    lines[line]?.map(([piece, classes]) => (classes ? h(`span.${classes}`, {}, piece) : piece));
}
