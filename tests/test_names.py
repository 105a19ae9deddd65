import pytest
from hypothesis import given
from hypothesis import strategies as st

from adalda.names import distinct, locate, match


@given(st.lists(st.text("a#12", max_size=3)))
def test_distinct_names_differ_and_lone_ones_stay(names):
    result = distinct(names)
    assert len(set(result)) == len(names)
    assert all(new == old for new, old in zip(result, names, strict=True) if names.count(old) == 1)
    assert distinct(result) == result


@pytest.mark.parametrize(
    ("wanted", "names", "found"),
    [
        (["b", "A"], ["a", "b"], [1, 0]),
        (["Ab", "AB"], ["AB"], [-1, 0]),
        (["ab"], ["Ab", "AB"], [-1]),
        (["1-a", "HLA.B"], ["HLA-B", "X1.a"], [1, 0]),
        (["CD4+", "CD8"], ["CD4-", "CD8-"], [-1, -1]),
        (["myo-Inositol"], ["myo_inositol"], [0]),
        (["CD4+", "CD4-"], ["CD4."], [-1, -1]),
    ],
)
def test_names_match_loosely_only_beyond_doubt(wanted, names, found):
    assert match(wanted, names) == found


def test_a_wrong_name_gets_the_nearest():
    with pytest.raises(ValueError, match="Did you mean 'Muscle loss'"):
        locate(["muscle_los"], ["age", "Muscle loss"], "column")
