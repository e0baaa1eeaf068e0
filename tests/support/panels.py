"""Draws the sidebar without a window, into a layout that notes what it is given."""

from types import SimpleNamespace

import bpy

from surefoot.operators.framework.panel import SidebarPanel


class Layout:
    """Refuses an operator, a property or a list that does not exist, as Blender would."""

    def __init__(self, root=None):
        for name in ("labels", "buttons", "lists"):
            setattr(self, name, getattr(root, name) if root else [])

    def _part(self, *_, **__):
        return Layout(self)

    row = column = split = box = grid_flow = _part

    @property
    def text(self):
        return " ".join(self.labels)

    def label(self, text="", **_):
        self.labels.append(text)

    def menu(self, name, **_):
        assert hasattr(bpy.types, name)

    def prop(self, owner, name, *_, **__):
        assert name in owner.bl_rna.properties

    prop_enum = prop_search = prop

    def operator(self, name, text=None, depress=False, **_):
        group, job = name.split(".")
        operator, settings = getattr(getattr(bpy.ops, group), job), SimpleNamespace()
        label = operator.get_rna_type().name
        self.buttons.append(
            SimpleNamespace(
                text=label if text is None else text,
                is_down=depress,
                press=lambda: operator(**vars(settings)),
            )
        )
        return settings

    def template_list(self, name, list_id, owner, items, active_owner, active, **_):
        """Notes the labels of each row."""
        kind, stand_in, rows = getattr(bpy.types, name), SimpleNamespace(list_id=list_id), []
        stand_in.draw_row = kind.draw_row.__get__(stand_in)
        for index, item in enumerate(getattr(owner, items)):
            row = Layout()
            kind.draw_item(stand_in, bpy.context, row, owner, item, 0, active_owner, active, index)
            rows.append(row.labels)
        self.lists.append(rows)

    def button(self, text):
        return next(it for it in self.buttons if it.text == text)


def panel_classes():
    """In the order of their names."""
    return [getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith("SUREFOOT_PT_")]


def is_shown(panel):
    parent = getattr(panel, "bl_parent_id", "")
    return panel.poll(bpy.context) and (not parent or is_shown(getattr(bpy.types, parent)))


def shown_panels():
    """The labels of those at the top level."""
    return {it.bl_label for it in panel_classes() if is_shown(it) and not getattr(it, "bl_parent_id", "")}


def drawn(name):
    """The layout of `SUREFOOT_PT_<name>`, which must be shown."""
    panel = getattr(bpy.types, f"SUREFOOT_PT_{name}")
    assert issubclass(panel, SidebarPanel) and is_shown(panel)
    stand_in = SimpleNamespace(layout=Layout())  # Only Blender can make an instance of a panel.
    for method in ("subject", "draw_for"):
        setattr(stand_in, method, getattr(panel, method).__get__(stand_in))
    panel.draw(stand_in, bpy.context)
    return stand_in.layout


def show_stage(stage):
    bpy.context.window_manager.surefoot.stage = stage
