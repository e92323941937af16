"""The kind and the value of many cells at once. It agrees with `kind_of`, which defines them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from keras_compat.data.tables.cells import NOT_TEXT, Kind, kind_of, value_of

Mask = NDArray[np.bool_]

_PROBED_ROWS = 8
# Numbers that Arrow converts, once a comma is made a point.
_PLAIN = r"\A-?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?\z"
_DOUBTFUL = r"\A[-+]?[1-9]\d{0,2}[.,]\d{3}\z"
# What `NOT_TEXT` can match begins as a number does, or is no longer than "false".
_BEGINS_NUMBER = np.isin(np.arange(256), [*b"0123456789+-.,", "\u2212".encode()[0]])
_LONGEST_WORD = 5


def classify(cells: pa.StringArray, columns: int) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """`cells` holds column after column. What is no number has the value NaN."""
    lengths = pc.binary_length(cells).to_numpy()
    kinds = np.where(lengths == 0, np.uint8(Kind.EMPTY), np.uint8(Kind.TEXT))
    values = np.full(len(cells), np.nan)
    candidates = _end_in_a_digit(cells, lengths)
    # Matching each cell would take as long as parsing the file, so conversion is simply tried.
    trusted = candidates & _start_plain(cells, candidates, columns)
    try:
        plain = trusted | _matching(cells, candidates & ~trusted, _PLAIN)
        kinds[plain], values[plain] = _convert(_only(cells, plain))
    except pa.ArrowInvalid:
        plain = _matching(cells, candidates, _PLAIN)
        kinds[plain], values[plain] = _convert(_only(cells, plain))

    others = ~plain & (lengths > 0)
    long = np.flatnonzero(others & (lengths > _LONGEST_WORD))
    others[long] = _BEGINS_NUMBER[_characters(cells)[_offsets(cells)[long]]]
    unusual = _matching(cells, others, NOT_TEXT)
    encoded = _only(cells, unusual).dictionary_encode()
    distinct, indices = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    found = list(map(kind_of, distinct))
    kinds[unusual] = np.array(found, np.uint8)[indices]
    values[unusual] = np.array(list(map(value_of, distinct, found)))[indices]
    return kinds.reshape(columns, -1), values.reshape(columns, -1)


def _convert(cells: pa.StringArray) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    written, offsets = _characters(cells), _offsets(cells)
    is_comma = written == ord(",")
    if has_commas := is_comma.any():
        pointed = written + is_comma.view(np.uint8) * np.uint8(ord(".") - ord(","))
        cells = pa.StringArray.from_buffers(len(cells), cells.buffers()[1], pa.py_buffer(pointed))
    values = pc.cast(cells, pa.float64()).to_numpy()
    point = pc.find_substring(cells, ".").to_numpy()
    has_three_more = (point > 0) & (point < 5) & (np.diff(offsets) - point == 4)
    doubtful = _matching(cells, has_three_more & (np.abs(values) >= 1), _DOUBTFUL)
    kinds = np.where(point < 0, np.uint8(Kind.WHOLE), np.uint8(Kind.POINT))
    kinds[doubtful] = Kind.EITHER_POINT
    if has_commas:  # each kind with a comma comes next after its kind with a point
        kinds += is_comma[offsets[:-1] + point] & (point >= 0)
    return kinds, values


def _start_plain(cells: pa.StringArray, candidates: Mask, columns: int) -> Mask:
    """For each cell, whether its column's first rows that end in a digit are plain numbers."""
    probed = np.zeros_like(candidates).reshape(columns, -1)
    probed[:, :_PROBED_ROWS] = True
    plain = _matching(cells, candidates & probed.ravel(), _PLAIN).reshape(columns, -1)
    heads = plain[:, :_PROBED_ROWS], candidates.reshape(columns, -1)[:, :_PROBED_ROWS]
    is_plain: Mask = (heads[0] == heads[1]).all(axis=1) & heads[0].any(axis=1)
    return is_plain.repeat(probed.shape[1])


def _end_in_a_digit(cells: pa.StringArray, lengths: NDArray[np.int32]) -> Mask:
    characters = _characters(cells)
    if not len(characters):
        return np.zeros(len(cells), bool)
    last = characters[_offsets(cells)[1:] - 1]
    return (lengths > 0) & (last >= ord("0")) & (last <= ord("9"))


def _characters(cells: pa.StringArray) -> NDArray[np.uint8]:
    """Of an array that is no slice of another."""
    return np.frombuffer(cells.buffers()[2] or b"", np.uint8)


def _offsets(cells: pa.StringArray) -> NDArray[np.int32]:
    """Where each cell begins among the characters, and where the last one ends."""
    return np.frombuffer(cells.buffers()[1] or bytes(4), np.int32, len(cells) + 1)


def _matching(cells: pa.StringArray, among: Mask, pattern: str) -> Mask:
    matches = np.zeros_like(among)
    if among.any():
        matches[among] = np.asarray(pc.match_substring_regex(_only(cells, among), pattern))
    return matches


def _only(cells: pa.StringArray, mask: Mask) -> pa.StringArray:
    return cells if mask.all() else cells.filter(mask)
