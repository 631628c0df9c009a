"""A menu of trigger lines, as TOML describes it."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from importlib import resources
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PrivateAttr

from ..columns import IDENTIFIERS, ORIGIN
from ..settings import PathLike, Settings, parse, read_toml
from .expression import Expression

LEVELS = ("event", "track", "pair")
PAIR_QUANTITIES = ("pair_mass", "pair_doca", "pair_pt", "pair_charge")
PAIR_MUONS = ("mu1", "mu2")
COUNTS = ("n_hits", "n_tracks", "n_muons")


def column_for(name: str, level: str) -> tuple[str, str | None]:
    """The column that a name in a cut stands for and, in a pair cut, the muon that it belongs to."""
    muon, _, rest = name.partition(".")
    if level == "pair" and muon in PAIR_MUONS and rest:
        return column_for(rest, "track")[0], muon
    return name if level == "event" or name.startswith(f"{level}_") else f"{level}_{name}", None


def _readable(text: str) -> str:
    Expression(text)
    return text


def _fraction(value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError("a prescale is the fraction of events to keep, from 0 to 1; 0.01 keeps one in a hundred")
    return value


def _identifier(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,99}", name):
        raise ValueError("a line's name becomes a column's: up to 100 letters, digits and _, starting with a letter")
    return name


Cut = Annotated[str, AfterValidator(_readable)]


class Line(Settings):
    """Fires on IsMuon tracks that pass `track` or, with a `pair` cut, on two of them that pass it together."""

    track: Cut | None = None
    pair: Cut | None = None
    event: Cut | None = None
    prescale: Annotated[float, Field(strict=True), AfterValidator(_fraction)] = 1.0

    @cached_property
    def cuts(self) -> dict[str, Expression]:
        return {level: Expression(text) for level in LEVELS if (text := getattr(self, level)) is not None}

    def reads(self) -> Iterator[tuple[str, str, str]]:
        """The level of the cut, the name in it and the column, for every name in the cuts."""
        for level, cut in self.cuts.items():
            for name in cut.names:
                yield level, name, column_for(name, level)[0]

    @property
    def needs(self) -> list[str]:
        """The event columns that the line needs besides those that its cuts name."""
        return [*(ORIGIN if self.pair is not None else ()), *(IDENTIFIERS if self.prescale < 1 else ())]


class Menu(Settings):
    lines: dict[Annotated[str, AfterValidator(_identifier)], Line]
    _source: str = PrivateAttr("menu")
    _optional: frozenset[str] = PrivateAttr(frozenset())

    @property
    def source(self) -> str:
        return self._source

    def is_optional(self, name: str) -> bool:
        """Whether a line is left out, and is no error, where the input lacks its columns."""
        return name in self._optional

    @classmethod
    def from_dict(cls, values: Mapping[str, Any], source: PathLike = "menu") -> Self:
        menu = parse(cls, values, source)
        menu._source = str(source)
        return menu

    @classmethod
    def from_toml(cls, path: PathLike) -> Self:
        return cls.from_dict(read_toml(path), path)

    @classmethod
    @cache
    def default(cls) -> Self:
        """Six lines after Allen's."""
        with resources.as_file(resources.files("gputrigger.data") / "menu.toml") as path:
            menu = cls.from_dict(read_toml(path), "the default menu")
        menu._optional = frozenset(menu.lines)
        return menu

    def with_line(self, name: str, **keys: Any) -> Self:
        """A copy with a line added or replaced; the keys are those of the TOML file."""
        menu = self.from_dict({"lines": self.lines | {name: keys}}, self.source)
        menu._optional = self._optional - {name}
        return menu


def as_menu(menu: Menu | Mapping[str, Any] | PathLike | None) -> Menu:
    if isinstance(menu, Menu):
        return menu
    if menu is None or menu == "none":
        return Menu(lines={})
    if isinstance(menu, Mapping):
        return Menu.from_dict(menu)
    return Menu.default() if menu == "default" else Menu.from_toml(menu)
