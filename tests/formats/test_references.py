import ntpath
import os
from pathlib import Path, PureWindowsPath

import pytest

from pipewhy_arrow.formats.references import reference, seen_from
from pipewhy_arrow.logic.script import Name


@pytest.mark.parametrize(
    ("path", "expected"), [(r"C:\dbt\m.json", "../dbt/m.json"), (r"D:\dbt\m.json", "D:/dbt/m.json")]
)
def test_the_way_to_a_windows_path(monkeypatch, path, expected):
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", lambda *paths: ntpath.relpath(*paths).replace("\\", "/"))
        found = seen_from(PureWindowsPath(r"C:\shop"), PureWindowsPath(path))
    assert found == expected


@pytest.mark.parametrize(
    ("url", "path"), [("file:///C:/a.csv", r"C:\a.csv"), ("file:///c/a.csv", "/c/a.csv")]
)
def test_a_file_url_means_its_path(url, path):
    assert reference(Name(path=url), Path("/shop")) == reference(Name(path=path), Path("/shop"))
