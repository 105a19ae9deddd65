import numpy as np
import pandas as pd
import pytest

from adalda import Study

X = np.arange(12.0).reshape(4, 3)
STUDY = Study.from_arrays(
    X, list("abab"), list("uvw"), list("ABCD"), [1, 1, 2, 3], [1.0, 2, 1, 2], ["rna", "rna", "ms"]
)


def test_all_that_is_known_follows_a_subset():
    part = STUDY.with_samples([3, 0]).with_features([2, 0])
    assert part.X.tolist() == [[11, 9], [2, 0]]
    assert (part.samples, part.features, part.assays) == (("D", "A"), ("w", "u"), ("ms", "rna"))
    assert [list(x) for x in (part.y, part.groups, part.batches)] == [
        list(x) for x in ("ba", "31", "21")
    ]


def test_a_feature_can_become_a_covariate():
    study = STUDY.with_covariates(["V"])
    assert study.features == ("u", "w")
    assert study.covariate("v").tolist() == [1, 4, 7, 10]


def test_names_come_from_a_frame_or_are_stand_ins():
    frame = pd.DataFrame(X, list("ABCD"), list("uuw"))
    assert Study.from_arrays(frame).features == ("u#1", "u#2", "w")
    assert Study.from_arrays(X).features == ("x0", "x1", "x2")


@pytest.mark.parametrize("part", ["features", "samples", "groups", "batches", "assays"])
def test_a_part_of_the_wrong_length_is_named(part):
    with pytest.raises(ValueError, match=f"{part} must hold one value for each"):
        Study.from_arrays(X, list("abab"), **{part: ["a", "b"]})
