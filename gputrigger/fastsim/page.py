"""The quality report as tables and as a page."""

from collections.abc import Iterator
from itertools import islice

from ..report.html import page, picture, table, tag
from . import plots
from .agreement import AUC_TOLERANCE, REPLICAS, WELL_FILLED
from .plots import Numbers

Table = tuple[list[str], list[list[object]]]
MAX_PLOTTED_TARGETS, MAX_PLOTTED_SPECIES = 12, 12


def ks_table(numbers: Numbers) -> Table:
    edges, rows = numbers["distributions"]["edges"], list[list[object]]()
    for species, targets in numbers["distributions"]["species"].items():
        for target, own in targets.items():
            slices = [" ".join(f"{x['ks']:.3f}" if x else "-" for x in own["slices"][axis]) for axis in edges]
            rows.append([species, target, f"{own['all']['ks']:.4f}", f"{own['all']['ks_noise']:.4f}", *slices])
    return ["species", "target", "KS", "by chance", *(f"in quarters of {axis}" for axis in edges)], rows


def species_table(numbers: Numbers) -> Table:
    rows: list[list[object]] = []
    for name, own in numbers["species"].items():
        test = own["classifier"]
        found = test.get("left_out") or f"{test['auc']:.3f} ± {test['error']:.3f}"
        rows.append([name, own["rows"], round(own["effective_rows"]), found])
    return ["species", "rows", "effective rows", "classifier's AUC"], rows


def auc_sentence(pair: Numbers) -> str:
    return (
        f"{pair['signal']} against {pair['background']} by {pair['score']}: the AUC is within {AUC_TOLERANCE} of the "
        f"real one in {pair['within_tolerance']} of the {pair['well_filled']} well-filled bins."
    )


def coverage_table(bands: Numbers) -> Table:
    if "axis" in bands:
        titles = plots.slice_titles(bands["axis"], bands["edges"])
    else:
        titles = [f"band {i}{', trained' * (i < bands['trained_bands'])}" for i in range(len(bands["coverage"]))]
    sizes = {"band": "band [%]", "statistical_error": "statistical error [%]", "miss": "|generated - real| [%]"}
    shares = {
        "covered_by_band": "in the band",
        "covered_with_error": "with the error",
        "covered_twice": "in twice that",
    }
    rows: list[list[object]] = [
        [title, own["cuts"], *(f"{100 * own[key]:.2f}" for key in sizes), *(f"{own[key]:.0%}" for key in shares)]
        for title, own in zip(titles, bands["coverage"], strict=True)
        if own
    ]
    return ["bin", "cuts", *sizes.values(), *shares.values()], rows


def remarks(numbers: Numbers) -> Iterator[str]:
    weighted = f", weighted by {numbers['weight']}" * bool(numbers["weight"])
    part = f"{numbers['rows']:,} of the " * (numbers["rows"] < numbers["table_rows"])
    yield f"{part}{numbers['table_rows']:,} rows of {numbers['table']}{weighted}, with {numbers['draws']} draws each."
    if numbers["outside"]:
        yield f"{numbers['outside']:,} of these rows lie outside the training range."
    if numbers["same_name_as_training"]:
        yield "The generator was trained on a table of that name. On its own training rows it looks better than it is."
    if numbers["model"]["scan"]:
        yield "This generator is for an extrapolation scan: it saw only half of the inputs' range."


def _bands(numbers: Numbers) -> Iterator[str]:
    bands, members = numbers["bands"], numbers["model"]["members"]
    yield tag("h2", "Efficiencies" if "axis" in bands else "Extrapolation scan")
    whose = f" for {bands['background']}" * (bands["background"] != bands["signal"])
    yield tag(
        "p",
        f"Left: the efficiency{whose} of the cut that keeps 90% of {bands['signal']}. Right: "
        "the means over cuts at each bin's quartiles, of every target and species.",
    )
    yield picture(plots.bands(bands, members > 1), "efficiencies with their bands")
    if members == 1:
        yield tag("p", "There are no bands, since the generator has no members: train it with --uncertainty.")
        return
    yield tag(
        "p",
        f"The band is the standard deviation of the {members} members' efficiencies. The last three columns are the "
        "shares of cuts whose real efficiency lies within the band of the members' mean, within the band and the "
        "statistical error in quadrature, and within twice that. A calibrated band gives 68% and 95% in the last two.",
    )
    yield table(coverage_table(bands))


def _body(numbers: Numbers) -> Iterator[str]:
    model, shown = numbers["model"], numbers["distributions"]
    yield tag("p", f"Generator: {model['source']}, SHA-256 {model['sha256'][:16]}. {' '.join(remarks(numbers))}")
    yield tag("h2", "Real against generated")
    yield tag(
        "p", "Boosted trees try to tell the two apart from the inputs and targets. An AUC of 0.5 means they fail."
    )
    yield table(species_table(numbers))
    yield tag(
        "p",
        "KS is the largest gap between the weighted cumulative distributions. 'By chance' is its mean for a perfect "
        "generator; in a quarter of the rows that is twice as large.",
    )
    yield table(ks_table(numbers))
    yield tag("h2", "Separation of species")
    yield tag(
        "p",
        f"Errors come from {REPLICAS} bootstrap replicas of the rows. A bin is well filled with {WELL_FILLED:,} "
        "effective rows of each species; the others are in brackets."
        if numbers["auc"]
        else "Not shown: it needs two species. Name them and their target with --pair.",
    )
    for pair in numbers["auc"]:
        yield tag("p", auc_sentence(pair)) + picture(plots.auc(pair), "AUC differences")
    yield from _bands(numbers)
    for species, targets in islice(shown["species"].items(), MAX_PLOTTED_SPECIES):
        yield tag("h2", f"Distributions: {species}") + tag("p", "Points are real, and lines generated.")
        figure = plots.distributions(dict(islice(targets.items(), MAX_PLOTTED_TARGETS)), shown["edges"])
        yield picture(figure, f"distributions of {species}")
    if len(shown["species"]) > MAX_PLOTTED_SPECIES or len(model["targets"]) > MAX_PLOTTED_TARGETS:
        yield tag("p", f"Only the first {MAX_PLOTTED_SPECIES} species and {MAX_PLOTTED_TARGETS} targets are drawn.")


def render(numbers: Numbers) -> str:
    return page("Quality of a fast simulation", _body(numbers))
