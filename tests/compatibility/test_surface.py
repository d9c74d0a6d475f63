import pytest

from tests.compatibility.surface import ROOT, pinned, promised, surface, unannounced


@pytest.fixture(scope="module")
def present():
    return surface()


def test_all_that_was_released_is_still_there_or_has_an_upgrade_step(present):
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert unannounced(pinned() - present, changelog) == [], (
        "Keep it, or list it under Removed in CHANGELOG.md"
    )


def test_all_that_is_public_is_pinned(present):
    assert sorted(promised(present) - pinned()) == [], "Pin it with: python -m tests.compatibility.surface"


@pytest.mark.parametrize(
    ("line", "name", "other"),
    [
        ("command pipewhy why: --no-record", "pipewhy why --no-record", "pipewhy scan --no-record"),
        ("command pipewhy why: --format csv", "why --format csv", "why --format json"),
        ("command pipewhy lineage alias: argument 1", "lineage alias", "lineage alias --namespace"),
        ("python Workspace.why: takes record", "Workspace.why(record)", "Workspace.why(node)"),
        ("config workspace.retain = rows", 'workspace.retain = "rows"', 'workspace.retain = "auto"'),
        ("table findings.role: string", "findings.role", "findings.dataset"),
        ("code Role.EXPECTED = EXPECTED", "Role.EXPECTED", "Explanation.EXPECTED"),
        ("route POST /api/v1/lineage", "POST /api/v1/lineage", "GET /api/v1/lineage"),
    ],
)
def test_a_name_may_go_only_if_the_changelog_says_that_it_went(line, name, other):
    assert unannounced([line], f"### Removed\n\n- `{name}` is gone. Use `another`.\n") == []
    assert unannounced([line], f"### Removed\n\n- `{other}` is gone. Use `{name}`.\n") == [line]
    assert unannounced([line], f"### Removed\n\n### What you should know\n\n- `{name}` is faster.\n") == [
        line
    ]
