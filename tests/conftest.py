import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests import services
from tests.dbt_process import dbt_process

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=2000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

os.environ.update(AWS_EC2_METADATA_DISABLED="true", DO_NOT_TRACK="1", DBT_SEND_ANONYMOUS_USAGE_STATS="false")
os.environ.pop("PIPEWHY_WORKSPACE", None)
# No test multiplies matrices, and the threads that numpy starts for that spin in every new process.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(50_000)

CORPUS = Path(__file__).parents[2] / "shared" / "corpus"
# Workers take whole files in order. With the long ones first, no worker is left to finish alone.
FIRST = (
    "tests/sources/test_spark.py",
    "tests/end_to_end/",
    "tests/manual/",
    "tests/record_model/",
    "tests/findings/",
)
LAST = ("tests/kernels/", "tests/logic/", "tests/schema/", "pipewhy_arrow/")
# These need a process of their own, which test_growth starts.
collect_ignore = ["compatibility/grown.py", "compatibility/grown_checks.py"]


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.nodeid.startswith(LAST) - item.nodeid.startswith(FIRST))


def pytest_collection_finish():
    # What is loaded by now lives to the end, so the collector need not walk it again.
    gc.freeze()


@pytest.fixture(scope="session")
def corpus():
    """Public files from other projects, which are kept beside the checkout and not in it."""
    if not CORPUS.is_dir():
        pytest.skip("the corpus of public files is not beside this checkout")
    return CORPUS


@pytest.fixture(scope="session")
def dbt():
    services.need("dbt")
    with dbt_process() as run:
        yield run


@pytest.fixture(scope="session")
def postgres():
    with services.postgres() as uri:
        yield uri


@pytest.fixture(scope="session")
def s3():
    with services.s3() as endpoint:
        yield endpoint
