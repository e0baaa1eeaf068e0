"""The commands of `surefoot`. Each adds its flags to a parser, and runs to give the lines of its report.

They import `scene/` and `operators/` only as they run, so that help is shown without the bpy module.
"""
