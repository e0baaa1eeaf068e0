"""Lists whose rows have columns, under headings."""

from collections.abc import Mapping
from typing import Any

from bpy.types import UILayout, UIList

Columns = Mapping[str, float]  # Each heading, and its column's share of the width.
ROW_INSET, SCROLLBAR = 0.35, 1.0  # In widget units: how far a list's rows are from its edges.


class SidebarList(UIList):
    """A list to show with `draw_list`. A subclass defines `draw_row`."""

    def draw_row(self, layout: UILayout, owner: Any, item: Any, index: int) -> None:
        raise NotImplementedError

    def draw_item(  # type: ignore[override]
        self, _context: Any, layout: Any, owner: Any, item: Any, _icon: Any, _data: Any, _key: Any, index: int
    ) -> None:
        self.draw_row(layout, owner, item, index)


def split_columns(layout: UILayout, columns: Columns) -> list[UILayout]:
    """Returns a cell for each column of one row."""
    cells, rest = [], sum(columns.values())
    for share in list(columns.values())[:-1]:
        split = layout.split(factor=share / rest, align=True)
        cells.append(split.row(align=True))
        layout, rest = split.row(align=True), rest - share
    return [*cells, layout]


def draw_cells(layout: UILayout, columns: Columns, *texts: str) -> list[UILayout]:
    """Draws one row of text, and returns its cells."""
    cells = split_columns(layout, columns)
    for cell, text in zip(cells, texts, strict=True):
        cell.label(text=text, translate=False)
    return cells


def draw_list(
    layout: UILayout, kind: type, columns: Columns, owner: Any, items: str, active: str = "", rows: int = 4
) -> None:
    """Draws the `owner`'s collection `items` under its headings.

    `active` names the selected row's index, if that is not `<items>_index`.
    """
    column, active = layout.column(align=True), active or f"{items}_index"
    headings = column.row(align=True)
    headings.scale_y = 0.9
    _leave_gap(headings, ROW_INSET)
    draw_cells(headings.row(align=True), columns, *columns)
    _leave_gap(headings, ROW_INSET + SCROLLBAR * (len(getattr(owner, items)) > rows))
    column.template_list(kind.__name__, items, owner, items, owner, active, rows=rows, maxrows=rows)


def _leave_gap(row: UILayout, units: float) -> None:
    gap = row.row()
    gap.ui_units_x = units
    gap.label()
