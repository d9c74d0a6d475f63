"""Try the seeds of one reader. A failure is anything but a return or a ``PipeWhyError``."""

import random
import shutil
import traceback

from pipewhy_arrow.schema.errors import PipeWhyError
from tests.limits import readers


def fuzz(name, seeds, scratch, samples):
    """How many inputs were taken, and a failure for each place that raised.

    The input of a failure stays in ``scratch``, as does the one being read if the process dies.
    """
    taken, failures = 0, {}
    for seed in seeds:
        folder = scratch / f"{name}-{seed}"
        folder.mkdir()
        try:
            getattr(readers, name)(random.Random(seed), folder, samples)
            taken += 1
        except PipeWhyError:
            pass
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [
                f"{f.filename.rpartition('pipewhy_arrow')[2]}:{f.lineno}"
                for f in frames
                if "site-" not in f.filename
            ]
            failures.setdefault((type(error), ours[-1]), f"{folder.name}: {error!r:.150} at {ours[-3:]}")
            continue
        shutil.rmtree(folder)
    return taken, list(failures.values())
