"""``pipewhy preview``: what the working copy's models would do to the data of the last scan."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.preview.answer import answer
from pipewhy_arrow.preview.effects import Previewer
from pipewhy_arrow.preview.proposal import propose
from pipewhy_arrow.replay.session import ReplaySession
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.store.store import Store


def preview(root: Path, manifest: Path | None, built: bool, source: str | None) -> Answer:
    config, store = load_config(root), Store(root)
    if source is not None and not built:
        raise InvalidInputError("--source says where the built tables are.", "Add --built, or leave it out.")
    if built and not config.lineage.dbt:
        raise InvalidInputError(
            "--built finds its tables through a dbt manifest, and the config names none.",
            "For SQL files, leave out --built.",
        )
    with store.read() as reader:
        history, parser = History(reader), Parser(reader.parse_cache())
        scanned = history.state(history.last.number)
    proposal = propose(root, config, scanned, parser, manifest, built=built)
    with ExitStack() as stack:
        make: Callable[..., Previewer] = Previewer
        if built:
            from pipewhy_arrow.preview.built import BuiltPreviewer, built_tables

            datasets = stack.enter_context(built_tables(root, config, proposal.tables, source))
            make = partial(BuiltPreviewer, datasets)
        # The sandbox opens after the sources, so it must close before them: both listen for Ctrl-C.
        replay = stack.enter_context(ReplaySession(store, config.replay))
        previewer = make(store, config, scanned, proposal, parser, replay)
        previewer.run()
        return answer(previewer, parser, built=built)
