// The fields that the cost of an array of structs falls on.

import { meter } from "../charts/bars";
import { Child, h } from "../dom";
import { SiteField } from "../profile";
import { Selection } from "../selection";
import { countFigure, shareFigure } from "../widgets/figures";
import { card, wholeRunBadge } from "../widgets/layout";
import { Column, table } from "../widgets/table";

function countColumn(key: "offset" | "samples" | "stores", title: string): Column<SiteField> {
  return { key, title, kind: "number", cell: (field) => countFigure(key, field[key]) };
}

const COLUMNS: Column<SiteField>[] = [
  {
    key: "name",
    title: "Field",
    kind: "name",
    cell: ({ name, type }) => [h("span.code", {}, name), " ", h("span.context", {}, type)],
  },
  {
    key: "cost",
    title: "Of the array's cost",
    kind: "chart",
    cell: ({ site_share }) =>
      h("div.bar-cell", {}, shareFigure("site_share", site_share), meter(site_share)),
  },
  countColumn("samples", "Samples"),
  countColumn("stores", "Stores"),
  countColumn("offset", "Offset"),
];

export function fieldsCard(selection: Selection, fields: SiteField[]): Child {
  if (!fields.length) return null;
  const rows = [...fields].sort((a, b) => b.site_share - a.site_share);
  return card(
    `Fields of ${fields[0].struct ?? "the struct"}`,
    { id: "fields", aside: wholeRunBadge(selection) },
    table(rows, COLUMNS, { key: "fields", name: ({ name }) => `field:${name}`, pageSize: 12 }),
  );
}
