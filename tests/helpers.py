"""Events and assertions that several test files share."""

import os
import subprocess
import sys

import awkward as ak
import numpy as np
import uproot

import gputrigger as gt
from gputrigger.arrays import offsets_of, owners

GEOMETRY = gt.Detector().geometry
EDGE_MOMENTA = [np.nextafter(np.float32(p), np.float32(to)) for p in (3000, 3500, 6000, 10000) for to in (0, p, 1e9)]
COMMAND = [sys.executable, "-P", "-m", "gputrigger"]


def cli(*words, code=0, env=None, **options):
    """Run the command in a process of its own, and return all that it printed."""
    done = subprocess.run(
        [*COMMAND, *map(str, words)], capture_output=True, text=True, env=os.environ | (env or {}), **options
    )
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


def random_events(seed, sizes, stations=(0, 1, 2, 3)):
    """Events of the given (tracks, hits), with hits in no order, many near a track, and momenta on the thresholds."""
    rng = np.random.default_rng(seed)
    track_offsets, hit_offsets = (offsets_of(counts) for counts in np.reshape(sizes, (-1, 2)).T)
    n, m = track_offsets[-1], hit_offsets[-1]
    p = np.where(rng.random(n) < 0.4, rng.choice(EDGE_MOMENTA, n), np.exp(rng.uniform(7.5, 12, n)))
    x, y, tx, ty = rng.normal(0, [[900], [500], [0.1], [0.05]], (4, n))
    station, region = rng.choice(stations, m), rng.integers(4, size=m)
    z = np.take(GEOMETRY.station_z, station) + rng.uniform(-150, 150, m)
    position, event = rng.normal(0, 1500, (2, m)), owners(hit_offsets)
    near = np.flatnonzero((rng.random(m) < 0.7) & (np.diff(track_offsets)[event] > 0))
    track = rng.integers(track_offsets[event[near]], track_offsets[event[near] + 1])
    position[:, near] = (
        [x[track], y[track]] + np.array([tx[track], ty[track]]) * (z[near] - 9410) + rng.normal(0, 60, (2, len(near)))
    )
    tracks = {"p": p, "pt": p * rng.uniform(0.01, 0.3, n), "x": x, "y": y, "z": np.full(n, 9410), "tx": tx, "ty": ty}
    tracks |= {"charge": rng.choice([-1, 1], n), "phi": rng.uniform(-7, 7, n), "z0": rng.normal(0, 2, n)}
    tracks |= {"x0": rng.normal(0, 0.1, n), "y0": rng.normal(0, 0.1, n)}
    tracks |= {"ip": rng.exponential(3, n), "ip_chi2": rng.exponential(20, n)}
    hits = {"x": position[0], "y": position[1], "z": z, "station": station, "region": region}
    hits |= {"dx": np.array(GEOMETRY.pad_dx)[station, region], "dy": np.array(GEOMETRY.pad_dy)[station, region]}
    hits |= {"uncrossed": rng.integers(2, size=m), "time": rng.integers(16, size=m), "dt": rng.integers(-15, 16, m)}
    columns = {f"track_{name}": values for name, values in tracks.items()} | {
        f"hit_{name}": values for name, values in hits.items()
    }
    count = len(track_offsets) - 1
    return gt.EventBatch(columns | {"run": np.ones(count, int), "event": np.arange(count)}, track_offsets, hit_offsets)


def one_event(p, hits, **track_columns):
    """Tracks along the beam axis with these momenta, and R1 hits given as (station, x, y)."""
    p, (station, x, y) = np.atleast_1d(p), np.reshape(hits, (-1, 3)).T
    station, n, m = station.astype(int), len(p), len(x)
    columns = {f"track_{name}": np.zeros(n) for name in ("x", "y", "tx", "ty")}
    columns |= {"track_p": p, "track_pt": p / 10, "track_z": np.full(n, 9410), "hit_x": x, "hit_y": y}
    columns |= {"hit_station": station, "hit_z": np.take(GEOMETRY.station_z, station)}
    columns |= {"hit_dx": np.array(GEOMETRY.pad_dx)[station, 0], "hit_dy": np.array(GEOMETRY.pad_dy)[station, 0]}
    columns |= {f"hit_{name}": np.zeros(m, int) for name in ("region", "uncrossed", "time", "dt")}
    columns |= {f"track_{name}": np.broadcast_to(values, n) for name, values in track_columns.items()}
    return gt.EventBatch(columns, [0, n], [0, m])


ON_AXIS = [(station, 1, 1) for station in range(4)]


def changed(batch, **columns):
    """The batch with columns replaced, or removed by None."""
    kept = {name: values for name, values in (batch.columns | columns).items() if values is not None}
    return gt.EventBatch(kept, batch.track_offsets, batch.hit_offsets, strict=False)


def assert_valid(batch, trigger):
    validation = gt.validate(batch, trigger)
    assert validation.passed, {name: check for name, check in validation.columns.items() if check.wrong}
    return validation


def assert_same(a, b):
    """The same columns with the same bits, of two results, batches or awkward arrays."""
    a, b = (x.to_awkward() if isinstance(x, gt.Result | gt.EventBatch) else x for x in (a, b))
    assert sorted(a.fields) == sorted(b.fields)
    for name in a.fields:
        assert ak.array_equal(a[name], b[name], equal_nan=True, check_regular=False), name


def read(path):
    return uproot.open({str(path): "events"}).arrays() if str(path).endswith(".root") else ak.from_parquet(path)


def write_tree(path, arrays, name="events", **options):
    arrays = {key: ak.Array(array) for key, array in arrays.items()}
    with (uproot.update if os.path.exists(path) else uproot.recreate)(path, **options) as file:  # noqa: PTH110
        tree = file.mktree(name, {key: array.type.content for key, array in arrays.items()})
        if len(next(iter(arrays.values()))):
            tree.extend(arrays)
    return path


def branches(batch):
    events = batch.to_awkward()
    return dict(zip(events.fields, ak.unzip(events), strict=True))


def assert_expected(got, expected):
    """Compare flat result columns with the outside expectation, by the tolerances that come with it."""
    for name in set(expected.fields) - {"run", "event"}:
        wanted, own = (ak.to_numpy(ak.ravel(expected[name])), np.asarray(ak.ravel(got[name.removesuffix("_run2")])))
        if name == "track_score_run2":
            np.testing.assert_array_equal(np.isnan(own), np.isnan(wanted))
            assert np.mean(abs(own - wanted)[~np.isnan(wanted)] < 1e-4) >= 0.99
        elif wanted.dtype.kind == "f":
            np.testing.assert_allclose(own, wanted, rtol=1e-3, atol=1e-3, err_msg=name)
        else:
            np.testing.assert_array_equal(own, wanted, err_msg=name, strict=True)
