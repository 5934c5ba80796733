import numpy as np
import pytest

from querykin.core.workers import Workers
from querykin.lexicon.classifier import shipped_classifier
from querykin.lexicon.features import FEATURES


def plain_probability(trees, values):
    log_odds = 0.0
    for feature, threshold, missing_goes_right, leaves in zip(*trees, strict=True):
        node = 0
        while node < len(feature):
            value = values[feature[node]]
            node = (
                2 * node + 1 + int(missing_goes_right[node] if np.isnan(value) else value > threshold[node])
            )
        log_odds += float(leaves[node - len(feature)])
    return 1 / (1 + np.exp(-log_odds))


@pytest.fixture(params=range(3))
def table(request):
    rng = np.random.default_rng(request.param)
    values = rng.exponential(0.7, (len(FEATURES), 20)).astype(np.float32)
    return np.where(rng.random(values.shape) < 0.2, np.nan, values)


def test_the_shipped_classifier_was_fitted_on_todays_features():
    assert shipped_classifier().features == list(FEATURES)


def test_the_kernel_agrees_with_walking_each_tree(table):
    classifier = shipped_classifier()
    expected = [plain_probability(classifier.trees, values) for values in table.T]
    assert classifier.probabilities(table, Workers(2)) == pytest.approx(expected)


def test_evidence_counts_only_in_its_own_direction(table):
    classifier = shipped_classifier()
    before = classifier.probabilities(table, Workers(1))
    for row, feature in enumerate(FEATURES.values()):
        raised = table.copy()
        raised[row] += 0.5
        assert (feature.direction * (classifier.probabilities(raised, Workers(1)) - before) > -1e-6).all()
