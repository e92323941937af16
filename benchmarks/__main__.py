"""Runs the benchmarks, or those named, and prints a Markdown table for each."""

import argparse
import importlib
import os

NAMES = (
    *("models", "training", "starting", "scaling", "backward", "binding"),
    *("serving", "texts", "hosting", "loading", "tables", "records", "soak"),
)

if __name__ == "__main__":
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    parser = argparse.ArgumentParser(prog="dev.py bench", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"among {', '.join(NAMES)}")
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    for name in names:
        print(f"\n## {name}\n", flush=True)
        importlib.import_module(f"benchmarks.{name}").run()
