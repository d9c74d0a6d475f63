"""The ``pipewhy`` program, which ``python -m pipewhy_arrow`` also runs."""

import gc
import os
import sys

from pipewhy_arrow.cli.main import main


class _WithoutPandas:
    """Where pandas is installed, pyarrow imports it on first use, which takes longer than most commands."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("The pipewhy command does not use pandas.", name=name)


def run() -> None:
    sys.meta_path.insert(0, _WithoutPandas())
    # Nothing here multiplies matrices, and the threads that numpy starts for that spin at first.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.argv[1:2] == ["scan"]:
        # numpy and Arrow then reuse each other's batches. A diff's larger arrays do better without.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Most objects of a command are modules that live to its end, so looking for garbage often is waste.
    gc.set_threshold(200_000)
    try:
        main(prog_name="pipewhy", windows_expand_args=False)
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
