"""The feature sets that the kernels compute, and how a model's inputs are matched to them."""

from collections.abc import Sequence

from .errors import ModelError, SettingsError, suggestion

STATIONS = ("m2", "m3", "m4", "m5")
_PER_STATION = tuple(f"{block}_{at}" for block in ("dt", "time", "crossed", "res_x", "res_y") for at in STATIONS)
FEATURE_SETS = {"run2": _PER_STATION, "run3": (*_PER_STATION, "chi2_corr_ndof", "p", "pt")}


def feature_columns(feature_set: str) -> list[str]:
    """The features' names in a result. They name the set, since the two sets define `res_*` differently."""
    return [f"track_{feature_set}_{name}" for name in FEATURE_SETS[feature_set]]


def check_feature_set(name: str | None) -> None:
    if name is not None and name not in FEATURE_SETS:
        raise SettingsError(f"unknown feature set '{name}': choose run2 or run3")


def _set_named_by(names: Sequence[str]) -> str | None:
    for feature_set in FEATURE_SETS:
        if set(names) & set(feature_columns(feature_set)):
            return feature_set
    if set(names) - set(_PER_STATION):
        return "run3"
    same_in_both = not any(name.startswith("res_") for name in names)
    return "run2" if same_in_both or len(names) == len(_PER_STATION) else None


def match_features(
    names: Sequence[str] | None, count: int, recorded: str | None, asked: str | None, source: str
) -> tuple[str, list[int]]:
    """Return the feature set that a model reads, and the place in it of each of the model's inputs."""
    if recorded and asked and recorded != asked:
        raise ModelError(f"{source}: the model was trained on the feature set {recorded}, not {asked}")
    chosen = recorded or asked or (_set_named_by(names) if names else None)
    if chosen is None:
        reason = "names only residuals that both sets have" if names else "does not name its features"
        raise ModelError(f"{source}: the model {reason}: say which it takes, with --features run2 or run3")
    known = FEATURE_SETS[chosen]
    if not names:
        if count != len(known):
            raise ModelError(f"{source}: the model takes {count} features, but the set {chosen} has {len(known)}")
        return chosen, list(range(count))
    places = {name: i for spelling in (known, feature_columns(chosen)) for i, name in enumerate(spelling)}
    if unknown := [name for name in names if name not in places]:
        hint = suggestion(unknown[0], known)
        raise ModelError(f"{source}: the model's feature '{unknown[0]}' is not in the set {chosen}.{hint}")
    return chosen, [places[name] for name in names]
