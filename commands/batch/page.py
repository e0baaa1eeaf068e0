"""The report as one HTML page, with no script and nothing to fetch."""

from collections import Counter
from collections.abc import Sequence
from html import escape

from ..command import FIGURES, Outcome, in_words
from .rows import Row, Status

WIDTH, HEIGHT = 180, 40  # Of a plot, in pixels.
STYLE = """
:root { color-scheme: light dark; --bad: #d92d20; --look: #b86e00; --good: #17854a; --dim: #808890; }
body { font: 14px/1.4 system-ui, sans-serif; margin: 2em; }
h1 { font-size: 1.4em; margin: 0; }
table { border-collapse: collapse; width: 100%; margin-top: 1em; }
th, td { padding: .5em .7em; text-align: left; vertical-align: top; border-bottom: 1px solid #8884; }
thead th { position: sticky; top: 0; background: Canvas; vertical-align: bottom; }
.figure { text-align: right; font-variant-numeric: tabular-nums; }
td.figure, .status { white-space: nowrap; }
.name, .words { overflow-wrap: anywhere; min-width: 18em; }
.words { min-width: 22em; }
.words p { margin: 0; }
small, .before, .note, .waiting { color: var(--dim); }
small { display: block; font-weight: normal; }
.failed { color: var(--bad); } .look { color: var(--look); } .fine { color: var(--good); }
.over { color: var(--look); font-weight: bold; }
svg { display: block; } svg .before { fill: #8885; } svg .after { fill: #2f81f7; }
svg line { stroke: var(--look); stroke-dasharray: 3 3; }
"""
VERDICTS = {"failed": "Failed", "waiting": "Not reached", "look": "Needs a look", "fine": "Fine"}


def page(command: str, rows: Sequence[Row]) -> str:
    outcomes = [row.outcome for row in rows]
    shown = [name for name in FIGURES if any(name in it.before.figures | it.after.figures for it in outcomes)]
    plotted = next((it.latest.plotted for it in outcomes if it.latest.plotted), "slide")
    headings = "".join(f'<th class="figure">{FIGURES[name].title}{_limit(name)}</th>' for name in shown)
    legend = "Grey is before the job. " if any(it.after.figures for it in outcomes) else ""
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>surefoot {escape(command)}</title><style>{STYLE}</style></head><body>
<h1>surefoot {escape(command)}: {tally(rows)}</h1>
<small>Worst first. {legend}Slide, jitter and penetration are scaled to a leg of 0.85 m.</small>
<table><thead><tr><th>File</th><th>Status</th>{headings}
<th>{FIGURES[plotted].title} over time</th><th>Report</th></tr></thead>
<tbody>
{"".join(_row(row, shown) for row in rows)}</tbody></table></body></html>
"""


def tally(rows: Sequence[Row]) -> str:
    counts = Counter(map(_verdict, rows))
    words = {"failed": "failed", "waiting": "not reached", "look": "to look at", "fine": "fine"}
    return ", ".join(f"{counts[verdict]} {word}" for verdict, word in words.items() if counts[verdict])


def _verdict(row: Row) -> str:
    return row.status.value if row.status is not Status.DONE else "look" if row.needs_a_look else "fine"


def _limit(name: str) -> str:
    _, unit, limit = FIGURES[name]
    return f"<small>limit {limit:g} {unit}</small>" if unit else ""


def _row(row: Row, shown: Sequence[str]) -> str:
    outcome, verdict = row.outcome, _verdict(row)
    is_renamed = row.status is Status.DONE and row.output not in ("", row.name)
    output = f"<small>→&nbsp;{escape(row.output)}</small>" if is_renamed else ""
    summary = outcome.summary if outcome.after.figures else []  # A check's only repeats its figures.
    kinds = {
        "failed": outcome.failure.splitlines(),
        "summary": [line for line in summary if not line.endswith(tuple(outcome.warnings))],
        "look": outcome.warnings,
        "note": outcome.notes,
    }
    words = "".join(f'<p class="{kind}">{escape(it)}</p>' for kind, lines in kinds.items() for it in lines)
    return (
        f'<tr><td class="name" title="{escape(row.input)}">{escape(row.name)}{output}</td>'
        f'<td class="status {verdict}">{VERDICTS[verdict]}</td>'
        f"{''.join(_figure(row, name) for name in shown)}"
        f'<td>{_plot(outcome)}</td><td class="words">{words}</td></tr>\n'
    )


def _figure(row: Row, name: str) -> str:
    before, latest = (it.figures.get(name) for it in (row.outcome.before, row.outcome.latest))
    has_both = before is not None and row.outcome.after.figures
    earlier = f'<span class="before">{in_words(before or 0, name, unit=False)} →</span> ' if has_both else ""
    now = "" if latest is None else in_words(latest, name)
    kind = "over" if row.of_limits.get(name, 0) > 1 else "within"
    return f'<td class="figure">{earlier}<span class="{kind}">{now}</span></td>'


def _plot(outcome: Outcome) -> str:
    """An SVG area plot of the curves before and after, with a line at their limit, on its own scale."""
    latest = outcome.latest
    if not latest.curve:
        return ""
    curves = {"before": outcome.before.curve if latest is outcome.after else [], "after": latest.curve}
    limit = FIGURES[latest.plotted].limit
    top = max(1.25 * limit, *curves["before"], *curves["after"])
    outlines = {kind: _outline(curve, top) for kind, curve in curves.items() if curve}
    areas = "".join(f'<polygon class="{kind}" points="{points}"/>' for kind, points in outlines.items())
    level = f"{HEIGHT * (1 - limit / top):.1f}"
    return (
        f'<svg width="{WIDTH}" height="{HEIGHT}" role="img">'
        f"<title>Up to {in_words(top, latest.plotted)}, over {outcome.frames:g} frames</title>"
        f'{areas}<line x1="0" x2="{WIDTH}" y1="{level}" y2="{level}"/></svg>'
    )


def _outline(curve: Sequence[float], top: float) -> str:
    """The SVG polygon points of a curve. It is at least a pixel high, so that a flat curve shows."""
    step = WIDTH / max(len(curve) - 1, 1)
    heights = ((HEIGHT - 1) * (1 - value / top) for value in curve)
    points = (f"{step * index:.1f},{y:.1f}" for index, y in enumerate(heights))
    return " ".join([f"0,{HEIGHT}", *points, f"{WIDTH},{HEIGHT}"])
