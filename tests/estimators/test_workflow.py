import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from adalda import ADAM, LPDCV, AdaLDA, FactorAdaLDA, Model, Preparer, Study, Workflow, evaluate


@pytest.mark.filterwarnings("ignore::UserWarning")
@estimator_checks.parametrize_with_checks([Preparer(), Workflow(Preparer(), FactorAdaLDA())])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_dataframe_column_names_consistency",
    ],
)
def test_the_preparer_follows_set_output(check):
    getattr(estimator_checks, check)("Preparer", Preparer())


@pytest.mark.parametrize("join", [make_pipeline, Workflow])
@pytest.mark.parametrize("prefix", ["g", "x"])
def test_a_feature_is_forced_by_its_own_name_behind_a_preparer(draw, join, prefix):
    X, y = draw(p=40)
    frame = pd.DataFrame(X, columns=[f"{prefix}{j + 1}" for j in range(40)])
    frame.insert(0, "plate", np.arange(80) // 2 % 2)
    estimator = FactorAdaLDA(max_features=2, forced=[f"{prefix}30"])
    model = Model.from_estimator(join(Preparer(batch="plate"), estimator).fit(frame, y))
    assert model.panel.names[-1] == f"{prefix}30"
    assert model.panel.positions[-1] == 29


def test_names_reach_the_estimator_from_a_sparse_study(draw):
    X, y = draw(p=40)
    study = Study.from_arrays(sparse.csr_array(X), y, [f"g{j}" for j in range(40)])
    workflow = Workflow(Preparer(), FactorAdaLDA(forced=["g30"])).fit(study)
    assert "g30" in workflow.estimator_.selected_features_


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("first", [Preparer, StandardScaler])
def test_groups_reach_the_estimator_inside_any_pipeline(draw, first, routing):
    seen = []

    class Spy(FactorAdaLDA):
        def fit(self, X, y, groups=None):
            seen.append(len(X) // len(set(groups)))
            return super().fit(X, y, groups)

    pipeline = make_pipeline(first(), make_pipeline(StandardScaler(), Spy()))
    with config_context(enable_metadata_routing=routing):
        evaluate(pipeline, *draw(p=20), np.arange(80) // 2, repeats=1)
    assert seen == [2] * 6


def test_a_fitted_object_keeps_nothing_of_each_sample(kind, draw):
    def size(n):
        fitted = Workflow(Preparer(normalize="median"), kind()).fit(*draw(n=n, p=5, shift=2))
        return len(pickle.dumps(fitted))

    assert size(4000) < size(200) + 2000


@pytest.mark.parametrize("setting", [{"sample_size": "min_pair"}, {"missing": "censored"}])
def test_what_moments_cannot_honour_is_refused(setting):
    with pytest.raises(ValueError, match="need the samples"):
        ADAM.from_moments(np.eye(2), np.eye(2), [9, 9], **setting)
    assert hasattr(AdaLDA, "from_moments")
    assert not hasattr(LPDCV, "from_moments")
