"""An array of labels as the numbers 0, 1 and so on."""

from typing import Any

import numpy as np

from slopewise.engine.arrays import Array, are_numbers
from slopewise.errors import InputError

MOST_CLASSES = 100


def class_codes(y: Any, only_two: bool) -> tuple[Array, tuple[Any, ...] | None]:
    """Targets as 0, 1 and so on, and the sorted labels that these stand for."""
    labels = np.asarray(y)
    if (gaps := gaps_in(labels)).any() or not labels.size:  # `Data` names the row of a NaN.
        return np.where(gaps, np.nan, 0.0), None
    found, codes = list[Any](), np.zeros(labels.shape)
    unseen = np.ones(labels.shape, bool)
    while unseen.any() and len(found) <= MOST_CLASSES:  # Sorting would be slower for so few.
        found.append(labels.flat[unseen.argmax()])
        unseen &= labels != found[-1]
    classes = np.array(found, labels.dtype).tolist()
    if only_two and len(classes) != 2:
        values = list(map(str, dict.fromkeys(labels.ravel().tolist())))
        raise InputError("api.not_two_classes", n=len(values), values=values)
    if not 2 <= len(classes) <= MOST_CLASSES:
        told = {"column": "y", "values": [*map(str, classes)], "limit": MOST_CLASSES}
        raise InputError("tables.not_classes", **told)
    classes.sort(key=None if are_numbers(classes) else str)
    for code, label in enumerate(classes[1:], 1):
        codes += code * (labels == label)
    return codes, tuple(classes)


def gaps_in(labels: np.ndarray) -> np.ndarray:
    if labels.dtype != object:
        return np.asarray(labels != labels)
    # pandas's NA refuses to say whether it equals itself.
    gaps = [each is None or str(each != each) != "False" for each in labels.flat]
    return np.reshape(gaps, labels.shape)
