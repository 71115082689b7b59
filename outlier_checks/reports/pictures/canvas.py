"""The few SVG marks that the pictures need."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from typing import NamedTuple

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Mask
from outlier_checks.reports.pictures.axis import Axis
from outlier_checks.text import printable

WIDTH = 840
LEFT, RIGHT, TOP = 76, WIDTH - 40, 12
_MAX_DOTS = 2500
_MAX_TITLE = 50
_LETTERS_IN_MARGIN, _LETTERS_ACROSS = 9, 96


class Picture(NamedTuple):
    title: str
    svg: str


class Canvas:
    def __init__(self, bottom: int) -> None:
        self.bottom = bottom
        self._marks: list[str] = []

    def text(
        self, x: float, y: float, text: object, anchor: str = "middle", style: str = ""
    ) -> None:
        self._marks.append(
            f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" class="{style}">'
            f"{escape(printable(text))}</text>"
        )

    def path(self, steps: Iterable[str], style: str) -> None:
        self._marks.append(f'<path class="{style}" d="{"".join(steps)}"/>')

    def boxes(self, boxes: Iterable[tuple[float, float, float, float]], style: str) -> None:
        self.path(
            (f"M{x:.1f} {y:.0f}h{w:.1f}v{h:.0f}h{-w:.1f}z" for x, y, w, h in boxes if h), style
        )

    def line(self, xs: Floats, ys: Floats, style: str) -> None:
        known = ~np.isnan(xs + ys)
        points = [f"{x:.0f} {y:.0f}" for x, y in zip(xs[known], ys[known], strict=True)]
        if points:
            self.path(["M", " ".join(points)], style)

    def band(self, xs: Floats, lower: Floats, upper: Floats) -> None:
        self.line(np.concatenate([xs, xs[::-1]]), np.concatenate([upper, lower[::-1]]), "band")

    def dots(self, xs: Floats, ys: Floats, style: str) -> None:
        """At most one dot in each square of two pixels, which keeps the lone ones."""
        occupied = np.zeros((WIDTH // 2 + 1, self.bottom // 2 + 1), bool)
        known = ~np.isnan(xs + ys)
        occupied[(xs[known] / 2).astype(np.intp), (ys[known] / 2).astype(np.intp)] = True
        spots = np.argwhere(occupied) * 2 + 1
        spots = np.random.default_rng(0).permutation(spots)[:_MAX_DOTS]
        self.path((f"M{x} {y}h0" for x, y in spots.tolist()), f"dots {style}")

    def x_axis(self, axis: Axis) -> None:
        self.path([f"M{LEFT} {self.bottom}.5H{RIGHT}"], "axis")
        ticks = axis.ticks()
        letters = sum(len(label) + 2 for _, label in ticks)
        for x, label in ticks[:: letters // _LETTERS_ACROSS + 1]:
            self.path([f"M{x:.0f} {self.bottom}v5"], "axis")
            self.text(x, self.bottom + 18, label, style="x")
        self.text((LEFT + RIGHT) / 2, self.bottom + 36, axis.title[:_MAX_TITLE])

    def y_axis(self, axis: Axis) -> None:
        for y, label in axis.ticks():
            self.path([f"M{LEFT} {y:.0f}.5H{RIGHT}"], "axis")
            if len(label) <= _LETTERS_IN_MARGIN:
                self.text(LEFT - 6, y + 4, label, "end", "y")
            else:
                self.text(0, y + 4, label, "start", "y")

    def off_scale(self, outliers: Mask) -> None:
        if count := np.count_nonzero(outliers):
            text = f"{count:,} off the scale, drawn on its edge"
            self.text(RIGHT, self.bottom + 36, text, "end", "flagged")

    def picture(self, title: str, below: int = 42) -> Picture:
        svg = (
            f'<svg viewBox="0 0 {WIDTH} {self.bottom + below}" role="img" '
            f'aria-label="{escape(printable(title))}">{"".join(self._marks)}</svg>'
        )
        return Picture(title, svg)
