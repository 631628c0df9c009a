"""The muon detector and the constants of its identification, in mm and MeV.

The defaults are those of LHCb's Allen and Rec software. Tables have a row for each station, M2 to M5,
and a column for each region, R1 to R4.
"""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from .settings import PathLike, Settings, parse, read_toml

Positive = Annotated[float, Field(gt=0, strict=True)]
NotNegative = Annotated[float, Field(ge=0, strict=True)]
Row = tuple[NotNegative, NotNegative, NotNegative, NotNegative]
Table = tuple[Row, Row, Row, Row]
Sizes = tuple[Positive, Positive, Positive, Positive]
SizeTable = tuple[Sizes, Sizes, Sizes, Sizes]


class Window(Settings):
    """One axis of the field of interest: a + b exp(-c p / GeV), in half-sizes of the pad."""

    a: Table
    b: Table
    c: Table


class FieldOfInterest(Settings):
    scale: Positive = 1.2
    x: Window = Window.model_construct(
        a=((5.2, 3.6, 2.4, 2.4), (5.7, 4.4, 2.8, 2.3), (5.1, 3.1, 2.3, 2.1), (5.8, 3.4, 2.6, 2.8)),
        b=((31, 28, 21, 17), (30, 31, 27, 22), (28, 33, 35, 47), (31, 39, 56, 151)),
        c=((0.06, 0.08, 0.1, 0.15), (0.04, 0.06, 0.09, 0.12), (0.08, 0.15, 0.23, 0.36), (0.07, 0.14, 0.24, 0.49)),
    )
    y: Window = Window.model_construct(
        a=((3.3, 2.1, 1.7, 1.6), (3.6, 2.8, 1.9, 1.8), (4.4, 3.3, 2.2, 2.2), (4.8, 3.9, 2.6, 2.3)),
        b=((17, 15, 9, 5), (26, 25, 16, 15), (30, 49, 57, 92), (32, 55, 96, 166)),
        c=((0.13, 0.19, 0.19, 0.24), (0.11, 0.19, 0.21, 0.32), (0.1, 0.22, 0.3, 0.52), (0.08, 0.2, 0.34, 0.52)),
    )


class Momenta(Settings):
    """Where the rules change."""

    lowest: Positive = 3000
    loose_m4: Positive = 3500
    three_stations: Positive = 6000
    four_stations: Positive = 10000
    chi2_all_stations: Positive = 6000

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if not self.lowest <= self.three_stations <= self.four_stations:
            raise ValueError("lowest, three_stations and four_stations must not fall")
        return self


class Scattering(Settings):
    """The calorimeters and iron filters, with their thickness in radiation lengths."""

    z: tuple[Positive, ...] = (12800, 14300, 15800, 17100, 18300)
    thickness: tuple[NotNegative, ...] = (28, 53, 47.5, 47.5, 47.5)
    constant: Positive = 13.6
    run2_constant: Positive = 1.3242008
    run2_start_z: Positive = 12100  # the former station M1

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if len(self.z) != len(self.thickness):
            raise ValueError("z and thickness must have one length")
        return self


class Geometry(Settings):
    """Nominal sizes, for the simulator and for recognising files with the wrong convention."""

    station_z: Sizes = (15270, 16470, 17670, 18870)
    chamber_offsets: tuple[float, ...] = Field(default=(-145, -55, 55, 145), min_length=1)
    pad_dx: SizeTable = (
        (3.21, 6.375, 12.75, 25.5),
        (3.46, 6.875, 13.75, 27.5),
        (14.83, 29.5, 59, 118),
        (15.83, 31.5, 63, 126),
    )
    pad_dy: SizeTable = (
        (15.68, 31.48, 63.08, 126.28),
        (16.93, 33.98, 68.08, 136.28),
        (18.18, 36.48, 73.08, 146.28),
        (19.43, 38.98, 78.08, 156.28),
    )
    edge_x: SizeTable = (
        (621, 1234, 2458, 4909),
        (670, 1330, 2650, 5292),
        (720, 1428, 2844, 5677),
        (768, 1524, 3035, 6060),
    )
    edge_y: SizeTable = (
        (508, 1018, 2037, 4076),
        (553, 1102, 2201, 4398),
        (589, 1178, 2356, 4712),
        (627, 1256, 2514, 5028),
    )
    # The pads that one strip spans; 1 where the region reads plain pads.
    strip_width: SizeTable = ((6, 12, 24, 24), (6, 12, 24, 24), (1, 3, 6, 6), (1, 3, 6, 6))
    strip_height: SizeTable = ((8, 4, 4, 4), (8, 4, 4, 4), (1, 4, 4, 4), (1, 4, 4, 4))
    magnet_z: Positive = 5300
    magnet_kick: float = 1260


def _merged(defaults: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    nested = {key for key, value in changes.items() if isinstance(value, dict) and isinstance(defaults.get(key), dict)}
    return defaults | changes | {key: _merged(defaults[key], changes[key]) for key in nested}


class Detector(Settings):
    field_of_interest: FieldOfInterest = Field(default_factory=FieldOfInterest)
    momenta: Momenta = Field(default_factory=Momenta)
    scattering: Scattering = Field(default_factory=Scattering)
    geometry: Geometry = Field(default_factory=Geometry)
    muon_mass: Positive = 105.658

    @classmethod
    def from_toml(cls, path: PathLike) -> Self:
        """The defaults, with the keys that the file sets replaced."""
        return parse(cls, _merged(cls().model_dump(), read_toml(path)), path)


def as_detector(detector: Detector | PathLike | None) -> Detector:
    if detector is None:
        return Detector()
    return detector if isinstance(detector, Detector) else Detector.from_toml(detector)
