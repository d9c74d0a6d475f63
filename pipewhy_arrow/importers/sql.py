"""Take table lineage from SQL files. Each file is an origin: what it no longer says expires."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pipewhy_arrow.formats.references import seen_from
from pipewhy_arrow.formats.sql_files import read_sql_files
from pipewhy_arrow.history.ledger import OpenLedger
from pipewhy_arrow.importers.outcome import Imported
from pipewhy_arrow.importers.payload import last_scanned
from pipewhy_arrow.ledger.assertions import record
from pipewhy_arrow.ledger.identity.naming import object_address
from pipewhy_arrow.ledger.identity.references import resolve_references
from pipewhy_arrow.ledger.identity.resolve import Resolver
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.payload import Payload, Reference
from pipewhy_arrow.logic.parser import Parser, check_dialect
from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS


def take(opened: OpenLedger[Draft], paths: Sequence[Path]) -> list[Imported]:
    """The dialect is the config's. A record is a table that a file builds, or a statement not understood."""
    draft, root, dialect = opened.ledger, opened.store.folder.parent.resolve(), opened.config.lineage.dialect
    check_dialect(dialect)
    parser, resolver, lines = Parser({}), Resolver(draft, last_scanned(opened)), []
    payloads: dict[Path, Payload] = {}
    for path in paths:
        try:
            read = read_sql_files([path], f"sql:import:{_from(root, path)}", dialect, parser, root)
            payloads[path] = resolver.in_full(read)
        except FormatError as error:
            lines.append(Imported(path, "REJECTED", 1, reason=str(error)))
    references = [model.node for payload in payloads.values() for model in payload.models]
    references += [edge.source for payload in payloads.values() for edge in payload.dependencies]
    found = resolve_references(draft, [_located(reference, root) for reference in references], opened.now_ns)
    resolved = dict(zip(references, found, strict=True))
    for path, payload in payloads.items():
        before = draft.table(ASSERTIONS).num_rows
        record(draft, payload, resolved, opened.now_ns)
        lines.append(Imported(path, "TAKEN", len(payload.models), draft.table(ASSERTIONS).num_rows - before))
        lines += [
            Imported(
                path,
                "REJECTED" if problem.code == LimitationCode.SQL_UNPARSED else "WEAK",
                1,
                reason=problem.message,
            )
            for problem in payload.problems
        ]
        for end in dict.fromkeys(end for edge in payload.dependencies for end in (edge.source, edge.target)):
            if candidates := resolved[end].candidates:
                reason = (
                    f"{end.name!r} could be {candidates}, and is joined to neither. Give more of the name."
                )
                lines.append(Imported(path, "WEAK", 1, reason=reason))
    return lines


def _located(reference: Reference, root: Path) -> Reference:
    if (stored := object_address(reference.name)) and stored.name:
        return replace(reference, namespace=f"{stored.system}://{stored.place}", name=stored.name)
    if reference.location is None:
        return reference
    return replace(reference, namespace="file", name=_from(root, reference.location), location=None)


def _from(root: Path, path: Path) -> str:
    return seen_from(root, path).encode(errors="backslashreplace").decode()
