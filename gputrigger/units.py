"""Numbers with SI prefixes, out and in."""

import math
import re

from .errors import SettingsError

_PREFIXES = {-3: "n", -2: "µ", -1: "m", 0: "", 1: "k", 2: "M", 3: "G", 4: "T"}


def with_prefix(value: float, unit: str) -> str:
    """Three digits: 12345 Hz is '12.3 kHz'."""
    value = float(f"{value:.3g}")
    step = min(max(math.floor(math.log10(abs(value)) / 3), -3), 4) if value and math.isfinite(value) else 0
    return f"{value / 1000.0**step:.3g} {_PREFIXES[step]}{unit}".rstrip()


def parse_rate(text: str) -> float:
    """'50kHz', '1.2 MHz' or '5e4', in Hz."""
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*([kKM]?)(?:[Hh]z)?\s*", text)
    if not found:
        raise SettingsError(f"'{text}' is not a rate: write it like 500Hz, 50kHz or 1.2MHz")
    return float(found[1] + (found[2] or "")) * {"": 1, "k": 1e3, "K": 1e3, "M": 1e6}[found[3]]
