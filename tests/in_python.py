"""What the tests of the Python package share: scripts in processes of their own, and the program's tables."""

import io
import sys
import textwrap
from pathlib import Path

import pandas
import program


def start_script(text, *arguments, **options):
    """From a file, since `spawn` imports the script again. Hand the process to program.finish()."""
    Path("script.py").write_text(textwrap.dedent(text))
    return program.start("script.py", *arguments, program=sys.executable, **options)


def run_script(text, *arguments, **options):
    return program.finish(start_script(text, *arguments, **options))


def exported(path, *options):
    text = io.StringIO(program.heatfarm("export", path, *options).stdout)
    unguard = {"building_id": lambda cell: cell.removeprefix("'")}
    return pandas.read_csv(text, converters=unguard, float_precision="round_trip")


def assert_same_table(ours, theirs):
    """The same columns in the same order, and every number to the last bit."""
    assert len(theirs) > 0 and list(ours.columns) == list(theirs.columns)
    for name in theirs:
        assert ours[name].tolist() == theirs[name].tolist(), name
