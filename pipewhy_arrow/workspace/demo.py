"""``pipewhy demo``: build a small pipeline, scan it, break it, and ask why."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Final

import duckdb

from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.sources.duckdb_engine import CONFIG

_PROJECT: Final = Path(__file__).with_name("demo_project")
_FAULT: Final = "UPDATE raw_payments SET amount = amount * 100 WHERE id = 4"


def demo(
    root: Path, narrate: Callable[[str], None], scan: Callable[[str], Answer], why: Callable[[], Answer]
) -> Answer:
    """Fill a new or empty folder, and return its findings. The exit code is 0, since they were meant."""
    try:
        if root.exists() and any(root.iterdir()):
            raise InvalidInputError(f"{root} is not empty.", "Give the demo a new or an empty folder.")
        shutil.copytree(_PROJECT, root, copy_function=shutil.copyfile, dirs_exist_ok=True)
    except OSError as error:
        raise InvalidInputError(
            f"Cannot build the demo in {root}: {error.strerror}.",
            "Give it a new folder that you can write to.",
        ) from error

    _run_pipeline(root, (root / "load.sql").read_text(encoding="utf-8"))
    built = scan("good")
    narrate(f"1. Built a DuckDB pipeline of {built.batch.num_rows} tables and views, and scanned it.")
    _run_pipeline(root, _FAULT)
    scan("bad")
    narrate("2. Multiplied one payment by 100, rebuilt with no error, and scanned again.")
    narrate("3. pipewhy why\n")
    return Answer(why().batch)


def _run_pipeline(root: Path, first: str) -> None:
    with duckdb.connect(root / "shop.duckdb", config=CONFIG) as connection:
        connection.execute(first)
        for model in sorted((root / "models").glob("*.sql")):
            connection.execute(model.read_text(encoding="utf-8"))
