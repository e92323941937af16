"""What the two language models share: their text, and their plot."""

import argparse
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from pydoc_data.topics import topics

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from keras_compat.data import read_text

STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
HEADER_END = re.compile(r"\*\*\* ?START OF TH\w+ PROJECT GUTENBERG.*?\*\*\*", re.I)
FOOTER_START = re.compile(
    r"\*\*\* ?END OF TH\w+ PROJECT GUTENBERG|End of (the )?Project Gutenberg", re.I
)


def parser_for(description: str | None, epochs: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--train", type=Path, help="a text file (default: Python's help topics)")
    parser.add_argument("--test", type=Path, help="a text file (default: --train's last tenth)")
    parser.add_argument("--encoding", help="of both files (default: UTF-8)")
    parser.add_argument("--epochs", type=positive, default=epochs)
    parser.add_argument("--output", type=Path, default=Path("output"), help="a folder")
    return parser


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected at least 1, not {text}")
    return int(text)


def load(train: Path | None, test: Path | None, encoding: str | None = None) -> tuple[str, str]:
    """The text to train on, and the text to measure on."""
    text = read(train, encoding) if train else clean(help_topics())
    if test:
        return text, read(test, encoding)
    cut = len(text) * 9 // 10
    return text[:cut], text[cut:]


def help_topics() -> str:
    """Each paragraph once. Topics quote each other, which would leak into the test text."""
    return " ".join(dict.fromkeys("\n\n".join(topics.values()).split("\n\n")))


def read(path: Path, encoding: str | None = None) -> str:
    if not (text := clean(read_text(path, encoding=encoding))):
        raise ValueError(f"{path} holds no text.")
    return text


def clean(text: str) -> str:
    """One line with straight quotes, and without Project Gutenberg's header and footer."""
    text = " ".join(unicodedata.normalize("NFC", text).split()).translate(STRAIGHT_QUOTES)
    return FOOTER_START.split(HEADER_END.split(text, maxsplit=1)[-1], maxsplit=1)[0].strip()


def plot_perplexity(path: Path, curves: Mapping[str, Mapping[int, float]]) -> None:
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for name, by_epoch in curves.items():
        axes.plot(list(by_epoch), list(by_epoch.values()), marker=".", label=name)
    axes.set(xlabel="epoch", ylabel="perplexity")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path)
    print(f"wrote {path}")
