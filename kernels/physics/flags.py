"""IsMuon and IsMuonLoose from the stations with a hit. Written without branches, to take vectors too."""

from ..jit import formula
from ..layout import Flag, Real, Thresholds


@formula
def is_muon(at: Thresholds, p: Real, m2: Flag, m3: Flag, m4: Flag, m5: Flag) -> Flag:
    behind = (p < at.three_stations) | ((p < at.four_stations) & (m4 | m5)) | (m4 & m5)
    return (p >= at.lowest) & m2 & m3 & behind


@formula
def is_muon_loose(at: Thresholds, p: Real, m2: Flag, m3: Flag, m4: Flag, m5: Flag) -> Flag:
    two = (m2 & m3) | ((m2 | m3) & m4 & (p > at.loose_m4))
    three = (m2 & m3 & (m4 | m5)) | ((m2 | m3) & m4 & m5)
    return (p >= at.lowest) & (((p < at.three_stations) & two) | ((p >= at.three_stations) & three))


@formula
def needs_m2(at: Thresholds, p: Real, m3: Flag, m4: Flag, m5: Flag) -> Flag:
    """Whether a hit in M2 could still set a flag. M2 holds most hits, and few tracks get this far."""
    return is_muon_loose(at, p, p >= at.lowest, m3, m4, m5)
