"""Fit the weights in termgate/extraction/phrase_scoring.py to labelled term candidates, and print them.

    python -m benchmarks.term_weights labels.csv

The columns are `path` (a source file or a directory of documents, as for `termgate discover`), `language`, `term`, and
`keep`: y if a terminologist would keep the term in that project's glossary, else n. Label the candidates near the
cut-off and a random sample of the rest, and measure the result on other projects.
"""

import argparse
import csv
import json
from collections import defaultdict
from pathlib import Path

import numpy as np

from termgate.extraction.local_files import read_source_files
from termgate.extraction.phrase_features import Features
from termgate.extraction.phrase_scoring import WEIGHTS, get_model_name
from termgate.extraction.site_corpus import SiteCorpus
from termgate.extraction.statistical_extraction import create_corpus_extractor
from termgate.settings.discover import MAX_PAGES

_L2_PENALTY = 2.0
_ITERATION_COUNT = 10

type Example = tuple[Features, bool]


def load_examples(labels_path: Path) -> dict[str, list[Example]]:
    """Return the labelled candidates of each model in `WEIGHTS`."""
    labels: dict[tuple[str, str], dict[str, bool]] = defaultdict(dict)
    with labels_path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            labels[row["path"], row["language"]][row["term"].lower()] = row["keep"] == "y"
    examples: dict[str, list[Example]] = defaultdict(list)
    for (path, language), terms in labels.items():
        pages = read_source_files([labels_path.parent / path], language, MAX_PAGES).pages
        extractor = create_corpus_extractor(SiteCorpus(pages, language))
        for text, _, features in extractor.iter_candidates():
            if text.lower() in terms:
                examples[get_model_name(features, is_prose=extractor.is_prose)].append((features, terms[text.lower()]))
    return examples


def fit_weights(names: list[str], examples: list[Example]) -> dict[str, float]:
    """Fit a logistic regression by Newton's method."""
    values = np.array([[features[name] for name in names] for features, _ in examples], float)
    labels, weights = np.array([is_kept for _, is_kept in examples], float), np.zeros(len(names))
    penalty = np.diag([1e-3 if name == "bias" else _L2_PENALTY for name in names])
    for _ in range(_ITERATION_COUNT):
        probabilities = 1 / (1 + np.exp(-values @ weights))
        hessian = (values.T * probabilities * (1 - probabilities)) @ values + penalty
        weights += np.linalg.solve(hessian, values.T @ (labels - probabilities) - penalty @ weights)
    return dict(zip(names, weights.round(2).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labels", type=Path)
    examples = load_examples(parser.parse_args().labels)
    print(json.dumps({model: fit_weights(list(WEIGHTS[model]), examples[model]) for model in examples}, indent=4))


if __name__ == "__main__":
    main()
