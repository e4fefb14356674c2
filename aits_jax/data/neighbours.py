"""One id for a star to which its archive gives several, as ZTF does for each filter and field."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aits_jax.data.barycentre import directions, runs
from aits_jax.data.labels import as_labels, common_type, number_labels

ENOUGH_POSITIONS = 16  # of an id's consecutive rows; their mean is good to a tenth of an arcsecond


class Sightings(NamedTuple):
    """Ids with vectors towards them, and the arcseconds within which they are one star."""

    ids: pa.Array
    towards: np.ndarray
    radius: float

    @classmethod
    def of(cls, ids: pa.Array, ra: np.ndarray, dec: np.ndarray, radius: float) -> "Sightings":
        """From each row's id and position."""
        starts, lengths = runs(number_labels(ids))
        taken = lengths.clip(max=ENOUGH_POSITIONS)
        rows = np.arange(taken.sum()) + (starts - taken.cumsum() + taken).repeat(taken)
        return cls(ids.take(rows), directions(ra[rows], dec[rows]), radius).summed()

    def summed(self) -> "Sightings":
        """Each id once, with the sum of its vectors."""
        known = np.isfinite(self.towards[:, 0]) & self.ids.is_valid().to_numpy(False)
        ids = self.ids.filter(known)
        number = number_labels(ids)
        sums = [np.bincount(number, axis) for axis in self.towards[known].T]
        return Sightings(ids.unique(), np.column_stack(sums), self.radius)


def with_gaps_filled(ids: pa.Array, towards: np.ndarray, radius: float) -> pa.Array:
    """A row without an id takes that of the nearest object within `radius` arcseconds."""
    from scipy.spatial import KDTree

    known, sums, _ = Sightings(ids, towards, radius).summed()
    centres = KDTree(sums / np.linalg.norm(sums, axis=1)[:, None])
    reach = np.radians(radius / 3600)
    _, nearest = centres.query(np.nan_to_num(towards), distance_upper_bound=reach)
    return pc.coalesce(ids, known.take(pa.array(nearest, mask=nearest == len(known))))


class Aliases(NamedTuple):
    """The ids that give way, and the smallest id of each one's star."""

    old: pa.Array
    new: pa.Array

    @classmethod
    def among(cls, sightings: Iterable[Sightings]) -> "Aliases":
        parts = list(sightings)
        kind = common_type([part.ids for part in parts])
        ids, sums, radius = Sightings(
            pa.concat_arrays([part.ids.cast(kind) for part in parts]),
            np.concatenate([part.towards for part in parts]),
            parts[0].radius,
        ).summed()
        if len(ids) < 2:
            return cls(ids[:0], ids[:0])
        from scipy.sparse import coo_array  # slow imports, which one id does not need
        from scipy.sparse.csgraph import connected_components
        from scipy.spatial import KDTree

        order = pc.sort_indices(ids).to_numpy()
        ids, towards = ids.take(order), (sums / np.linalg.norm(sums, axis=1)[:, None])[order]
        pairs = KDTree(towards).query_pairs(np.radians(radius / 3600), output_type="ndarray")
        links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(ids),) * 2)
        star = connected_components(links, directed=False)[1]
        gives_way = pd.Series(star).duplicated().to_numpy()
        smallest = np.unique(star, return_index=True)[1][star]
        return cls(ids.filter(gives_way), ids.take(smallest[gives_way]))

    def applied(self, ids: Any) -> pa.Array:
        ids = as_labels("id", ids)
        if not len(self.old):
            return ids
        ids = ids.cast(kind := common_type([ids, self.old]))
        return pc.coalesce(self.new.cast(kind).take(pc.index_in(ids, self.old.cast(kind))), ids)
