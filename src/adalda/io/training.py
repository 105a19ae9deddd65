"""What a model or its training study says about new data: its features, assays and quantity."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from adalda.data import Study
from adalda.data.joining import ASSAY_MARK
from adalda.io.layout import Layout
from adalda.model import Model
from adalda.names import distinct, listing, match
from adalda.prepare import Normalization


@dataclass(frozen=True)
class Training:
    """The training data's features that new data must supply.

    Attributes
    ----------
    assay_of : mapping of str to str
        Each feature's name, and its assay or "".
    readable : mapping of str to str
        The features' readable names, where known.
    n_features : int
    layer : str, optional
    model : Model, optional
    """

    assay_of: Mapping[str, str]
    readable: Mapping[str, str]
    n_features: int
    layer: str | None
    model: Model | None

    @classmethod
    def of(cls, source: Model | Study) -> Self:
        if isinstance(source, Study):
            names, assays, width = source.features, source.assays, len(source.features)
            assay_of = {}
        else:
            names, assays, width = source.panel.names, source.preparation.assays, source.n_features
            assay_of = {name: "" for own in source.features_read for name in own.names}
            for own in source.watched:
                assay_of |= zip(own.features.names, own.preparation.assays or (), strict=False)
            for step in source.preparation.of_kind(Normalization):
                assay_of |= dict.fromkeys(step.reference.names, step.assay or "")
        assay_of |= zip(names, assays or [""] * len(names), strict=True)
        readable = dict(zip(names, source.descriptions or (), strict=False))
        model = source if isinstance(source, Model) else None
        return cls(assay_of, readable, width, source.layer, model)

    @property
    def assays(self) -> list[str]:
        return [assay for assay in dict.fromkeys(self.assay_of.values()) if assay]

    def guide(self, layout: Layout) -> Layout:
        """Return the layout with what the reader should look for."""
        if model := self.model:
            layout = replace(layout, columns=(*layout.columns, *model.preparation.covariates))
        if model and model.watched:  # These only check a sample, and it can do without them.
            needed = (own.names for own in model.features_read[: -len(model.watched)])
            layout = replace(layout, optional=tuple(set(self.assay_of).difference(*needed)))
        in_files = (name for assay in self.assays for name in self._in_file(assay))
        return replace(
            layout,
            expected=tuple(dict.fromkeys([*self.assay_of, *in_files])),
            n_features=self.n_features,
            layer=layout.layer or self.layer,
            shared=layout.shared or bool(self.assays),
        )

    def identify(self, tables: Mapping[str, Study], declared: Collection[str]) -> dict[str, Study]:
        """Return each table under its assay's name, with its features named as in training.

        `tables` are under their files' names, of which the user chose those in `declared`.
        """
        if not self.assays:
            return {name: self._renamed(table, "") for name, table in tables.items()}
        found = {name: self._evident_assays(table) for name, table in tables.items()}
        if len(tables) == 1 and not declared and len(next(iter(found.values()))) > 1:
            return dict(tables)  # One table holds them all.

        chosen = {}
        for name, evident in found.items():
            is_known = name in self.assays
            if len(evident) > 1 or (is_known and name in declared and evident not in ([], [name])):
                raise self._doubt(tables[name], f"has features of {listing(evident)}")
            chosen[name] = evident[0] if evident else name
        for name, assay in chosen.items():
            if list(chosen.values()).count(assay) > 1:
                raise self._doubt(tables[name], f"is not the only file that may be {assay!r}")
            if assay in self.assays or name in declared:
                continue
            free = (other for other in self.assays if other not in chosen.values())
            if possible := [a for a in free if _holds(tables[name], list(self._in_file(a)))]:
                raise self._doubt(tables[name], f"may be {listing(possible)} or another assay")
        return {assay: self._renamed(tables[name], assay) for name, assay in chosen.items()}

    def ready(self, table: Study, layout: Layout) -> Study:
        """Return the table as the model is to score it."""
        if (model := self.model) is None:
            return table
        if table.layer not in (None, "X") and layout.layer is None:
            warnings.warn(
                f"The model does not record which quantity it was fitted on, and {table.layer!r} "
                "was read. If it was another, name that with `layer=`.",
                stacklevel=3,
            )
        # A model that was fitted on some columns of a bare array has their places for names.
        is_of_some = model.panel.names != tuple(f"x{j}" for j in model.panel.positions)
        if table.feature_names is None and is_of_some and table.X.shape[1] > model.n_features:
            return replace(table, feature_names=table.features)
        return table

    def _in_file(self, assay: str) -> dict[str, str]:
        """Map the names that an assay's own file has to those that they got in training."""
        own = (name for name, its in self.assay_of.items() if its == assay)
        return {name.removeprefix(f"{assay}{ASSAY_MARK}") if assay else name: name for name in own}

    def _evident_assays(self, table: Study) -> list[str]:
        """A name that several assays shared is no evidence, unless it comes with its assay's."""
        features = set(table.features)
        telling = {
            assay: [
                new for old, new in self._in_file(assay).items() if new == old or new in features
            ]
            for assay in self.assays
        }
        return [assay for assay, names in telling.items() if _holds(table, names)]

    def _renamed(self, table: Study, assay: str) -> Study:
        if table.feature_names is None:
            return table
        own, names = self._in_file(assay), list(table.features)
        found = dict(zip(own.values(), match(list(own.values()), names), strict=True))
        shared = {plain: name for plain, name in own.items() if plain != name and found[name] < 0}
        for name, at in zip(shared.values(), match(list(shared), names), strict=True):
            if at >= 0:
                found[name], names[at] = at, name
        # The file may have under a readable name what training had under an ID, or the reverse.
        if aliases := self._by_readable_names(table, found):
            pairs = [f"{names[at]} for {name}" for name, at in aliases.items()]
            warnings.warn(f"Matched features by readable name: {listing(pairs)}.", stacklevel=2)
            for name, at in aliases.items():
                names[at] = name
        return replace(table, feature_names=distinct(names))

    def _by_readable_names(self, table: Study, found: dict[str, int]) -> dict[str, int]:
        # Where most names match, one that is absent is absent: a probe is not its gene's other.
        lost = [name for name, at in found.items() if at < 0]
        if 2 * len(lost) <= len(found):
            return {}
        ours = distinct(self.readable.get(name) or name for name in lost)
        ways = [match(ours, table.features), match(lost, distinct(table.descriptions or ()))]
        best, taken = min(ways, key=lambda places: places.count(-1)), {-1, *found.values()}
        return {name: at for name, at in zip(lost, best, strict=True) if at not in taken}

    def _doubt(self, table: Study, reason: str) -> ValueError:
        return ValueError(
            f"{table.source} {reason}. Say which assay each file holds, as NAME=FILE or in a "
            f"mapping. The model reads {listing(self.assays)}."
        )


def _holds(table: Study, names: Sequence[str]) -> bool:
    """Whether the table has most of these features."""
    return 2 * match(names, table.features).count(-1) < len(names)
