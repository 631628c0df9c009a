"""`fastsim_report`: a generator judged on real rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, UnavailableError
from ..models.generator import load_generator
from ..report.publish import check_page, plain, publish
from ..settings import PathLike
from ..stats.distances import effective_size
from ..training.two_sample import classifier_auc
from ..version import __version__
from .agreement import auc_differences, distributions
from .bands import efficiency_bands
from .chain import OUTSIDE
from .sampling import sample
from .study import Part, Study

REPORT_VERSION = 1


def _classifier_test(part: Part, seed: int) -> dict[str, Any]:
    inputs, real = (
        np.column_stack([part.real[name] for name in names]).astype(np.float32)
        for names in (part.generator.inputs, part.generator.targets)
    )
    generated = np.column_stack([values[0] for values in part.generated.values()])
    try:
        auc = classifier_auc(inputs, real, generated, part.weight, seed)
    except (UnavailableError, InputError) as error:
        return {"left_out": str(error)}
    return {"auc": auc.value, "error": auc.error}


def fastsim_report(
    table: Any,
    model: Any,
    output: PathLike | None = None,
    *,
    weight: str | None = None,
    axes: Sequence[str] = (),
    pairs: Sequence[Sequence[object]] = (),
    seed: int = 0,
    tree: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Compare a generator with real rows that it was not trained on, and return the numbers.

    output: an .html page to write; the numbers go beside it as JSON.
    weight: by default the column that weighted the training.
    axes: the one or two columns to bin in; by default the first two inputs.
    pairs: (signal, background, target) for each comparison of AUCs.
    options: `backend`, `threads` and `tensor_cores`, as for `sample`.
    """
    generator = load_generator(model)
    if output is not None:
        check_page(output, [table, generator.source])
    weight = weight or generator.notes.get("weight")
    study = Study(table, generator, weight, [axes] if isinstance(axes, str) else axes, tree, seed=seed, **options)
    chosen, rng = study.pairs(pairs), np.random.default_rng(seed)
    numbers = plain(
        {
            "report_version": REPORT_VERSION,
            "version": __version__,
            "model": generator.info(),
            "table": study.name,
            "same_name_as_training": study.name != "the table"
            and Path(study.name).name == generator.notes.get("table"),
            "table_rows": study.table_rows,
            "rows": study.rows,
            "outside": int(sample(study.columns, generator, **options)[OUTSIDE].sum()),
            "weight": weight,
            "draws": study.draws,
            "species": {
                name: {
                    "rows": len(part.weight),
                    "effective_rows": effective_size(part.weight),
                    "classifier": _classifier_test(part, seed),
                }
                for name, part in study.parts.items()
            },
            "distributions": distributions(study),
            "auc": [auc_differences(study, pair, rng) for pair in chosen],
            "bands": efficiency_bands(study, chosen),
        }
    )
    if output is not None:
        from .page import render

        publish(output, render(numbers), numbers)
    return numbers
