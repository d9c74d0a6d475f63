"""Files and tables in an S3 bucket, named and read as they would be on a disk.

Parquet and Arrow are read in ranges, with no copy on disk. A request is given up after a third of
``timeout`` and up to about seven seconds more. Once the server has answered, each request is tried three
times.
"""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Final

import pyarrow as pa
from pyarrow import fs

from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.schema.errors import ConfigError, ReadError
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.sources.dataset import SourceDataset, SourceOptions, Trait
from pipewhy_arrow.sources.files.data_file import SUPPORTED, DataFile, Format, Stamp, split_name, stamp_of
from pipewhy_arrow.sources.files.folder import FileGroup, Found, Tree, list_file, list_folder, split_glob
from pipewhy_arrow.sources.files.union import joined_pieces, open_pieces
from pipewhy_arrow.sources.lakes.folders import is_iceberg_metadata, lake_dataset

_ATTEMPTS: Final = 3
"""S3 fails a request now and then. Each attempt gets its share of the source's time-out."""

_CHECK_URI: Final = "Check the source's uri."
_NO_ANSWER: Final = "NETWORK_CONNECTION|REQUEST_TIMEOUT"
_CAUSES: Final = {
    _NO_ANSWER: (
        "the server did not answer",
        "Check the source's endpoint, or raise its timeout.",
    ),
    "ACCESS_DENIED|INVALID_ACCESS_KEY_ID|SIGNATURE_DOES_NOT_MATCH|ExpiredToken": (
        "access was denied",
        "Check the AWS credentials, which need s3:ListBucket and s3:GetObject.",
    ),
    "HTTP status 301|configured region": ("the bucket is in another region", "Set AWS_REGION to that."),
    "NO_SUCH_BUCKET|Path does not exist": ("the bucket or the path does not exist", _CHECK_URI),
}


@contextmanager
def open_s3(uri: str, options: SourceOptions) -> Iterator[list[SourceDataset]]:
    """The datasets of an object, a prefix or a glob, as in ``s3://bucket/exports/*.parquet``.

    Text files are copied to a temporary folder when their dataset is opened, and stay there until
    the context ends. Entering raises ``ReadError`` if the list would not be complete.
    """
    parts = tuple(filter(None, uri.partition("://")[2].split("/")))
    if not parts or not re.fullmatch(r"[\w.-]+", parts[0]) or ".." in parts:
        raise ConfigError(
            "A source's uri is not of the form s3://bucket/path.",
            "Name one bucket, and keep credentials in the environment or an AWS profile.",
        )
    _check_answers(parts[0], options)
    bucket = _Bucket(_connect(options, _ATTEMPTS))
    path, pattern = split_glob(Path(parts[0]), parts[1:], bucket)
    if pattern or bucket.is_folder(path):
        groups = list_folder(path, pattern, bucket)
    elif is_iceberg_metadata(path.name):
        groups = [FileGroup(path.parent.parent.name, path, (), "iceberg")]
    else:
        groups = list_file(path, bucket)
    if not groups:
        raise ReadError(
            "The source's glob matches no data file." if pattern else "The source has no data files.",
            f"On S3, PipeWhy reads Delta and Iceberg tables, {SUPPORTED}.",
        )
    with TemporaryDirectory(prefix="pipewhy-") as scratch:
        yield [_dataset(group, options, Path(scratch)) for group in groups]


def _check_answers(bucket: str, options: SourceOptions) -> None:
    """curl notices silence some seconds late, so retries on a dead server would outlast the time-out."""
    with _asking("list the source"):
        try:
            _connect(options, 1).get_file_info(bucket)
        except OSError as error:
            if re.search(_NO_ANSWER, str(error)):  # Any other error is an answer.
                raise


def _connect(options: SourceOptions, attempts: int) -> fs.FileSystem:
    return fs.S3FileSystem(
        endpoint_override=options.s3_endpoint,
        connect_timeout=options.timeout / _ATTEMPTS,
        request_timeout=options.timeout / _ATTEMPTS,
        retry_strategy=fs.AwsDefaultS3RetryStrategy(max_attempts=attempts - 1),  # It counts retries.
    )


@contextmanager
def _asking(what: str) -> Iterator[None]:
    """Put a failed request in our own words, since a server's may repeat a key or a signature."""
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        text = "Path does not exist" if isinstance(error, FileNotFoundError) else str(error)
        for pattern, (cause, hint) in _CAUSES.items():
            if re.search(pattern, text):
                raise ReadError(f"Cannot {what}: {cause}.", hint) from error
        code = re.search(r"AWS Error (\w+(?: \(HTTP status \d+\))?)", text)
        cause = code[1] if code else os.strerror(n) if (n := getattr(error, "errno", 0)) else "no cause given"
        raise ReadError(
            f"Cannot {what}: the request failed ({cause}).", "Check the source's uri and endpoint."
        ) from error


class _Bucket(Tree):
    """Paths start with the bucket's name. A request that fails raises ``ReadError``."""

    def __init__(self, system: fs.FileSystem) -> None:
        self._system = system
        # By text, since on Windows two paths that differ only in case are equal.
        self._known: dict[str, fs.FileInfo] = {}
        self._listed = cache(self._list)
        self._stranded: dict[str, dict[str, fs.FileInfo]] = defaultdict(dict)

    def names(self, folder: Path) -> list[str]:
        return self._listed(folder.as_posix())

    def has(self, folder: Path, name: str) -> bool:
        return name in self.names(folder)

    def is_folder(self, path: Path) -> bool:
        return bool(self._info(path).type == fs.FileType.Directory)

    def resolve(self, folder: Path) -> Path:
        return folder

    def read(self, path: Path, count: int | None = None) -> bytes:
        if self.is_empty(path) or "//" in self._info(path).path:
            return b""
        with _asking("list the source"), self._system.open_input_file(path.as_posix()) as handle:
            return bytes(handle.read(count))

    def is_empty(self, path: Path) -> bool:
        return not self._info(path).size

    def is_own_result(self, path: Path) -> bool:
        """To look would cost a request for each object."""
        return False

    def data_file(self, path: Path, parts: tuple[str, ...], kind: Format) -> Found:
        info = self._info(path)
        if "//" in info.path:
            return ReadError(
                f"Cannot read the key {info.path.partition('/')[2]}: it has two slashes in a row.",
                "Move the object to a key with single slashes, and correct the path in its writer.",
            )
        stamp = (info.size, info.mtime_ns // 10**9)
        return _Object(path, "/".join(parts), kind, stamp, parts[:-1], system=self._system)

    def _list(self, folder: str) -> list[str]:
        with _asking("list the source"):
            entries = self._system.get_file_info(
                fs.FileSelector(folder, allow_not_found=folder in self._stranded)
            )
            # Keys that go on with a second slash show as the folder itself.
            if any(entry.path.rstrip("/") == folder for entry in entries):
                entries = [entry for entry in entries if entry.path.rstrip("/") != folder]
                self._find_stranded(folder)
        # Some tools mark a folder with an empty object of the same name. The folder comes last, and wins.
        entries.sort(key=lambda entry: entry.type == fs.FileType.Directory)
        named = {entry.base_name: entry for entry in entries} | self._stranded.get(folder, {})
        self._known.update({f"{folder}/{name}": entry for name, entry in named.items()})
        return sorted(named)

    def _find_stranded(self, folder: str) -> None:
        """Arrow cannot open a key with ``//``. It is listed as if with one slash, and fails its table."""
        for entry in self._system.get_file_info(fs.FileSelector(folder, recursive=True)):
            if entry.is_file and entry.path.startswith(f"{folder}//"):
                *folders, name = filter(None, entry.path.removeprefix(folder).split("/"))
                parent = folder
                for each in folders:
                    self._stranded[parent][each] = fs.FileInfo(f"{parent}/{each}", fs.FileType.Directory)
                    parent += f"/{each}"
                self._stranded[parent][name] = entry

    def _info(self, path: Path) -> fs.FileInfo:
        if (key := path.as_posix()) not in self._known:
            with _asking("list the source"):
                info = self._system.get_file_info(key)
                if info.type == fs.FileType.NotFound:
                    raise FileNotFoundError
            self._known[key] = info
        return self._known[key]


@dataclass(frozen=True)
class _Object(DataFile):
    """A listing gives no ETag, so ``stamp`` gains one at ``pinned``."""

    system: fs.FileSystem = field(kw_only=True, compare=False, repr=False)

    def open(self) -> pa.NativeFile:
        with _asking(f"read {self.label}"):
            return self.system.open_input_file(self.path.as_posix())

    def current_stamp(self) -> Stamp:
        with self.open() as handle:
            headers = handle.metadata()
            written = datetime.fromisoformat(headers["Last-Modified"].decode())
            return handle.size(), int(written.timestamp()), headers.get("ETag", b"").decode()

    def pinned(self) -> "_Object":
        """The same object, whose reads now notice even a rewrite within one second."""
        stamp = self.current_stamp()
        if stamp[:2] != self.stamp:
            raise self.error("it changed during the scan", "Scan again when the pipeline has finished.")
        return replace(self, stamp=stamp)

    def downloaded(self, scratch: Path) -> DataFile:
        """Only the extension is kept: a key may be too long for a file's name, or have a colon."""
        stem, _ = split_name(self.path.name) or ("", None)
        with self.reading(), self.open() as source, _asking(f"download {self.label}"):
            copy = Path(mkdtemp(dir=scratch), "copy" + self.path.name.removeprefix(stem))
            with copy.open("wb") as target:
                shutil.copyfileobj(source, target, 8 << 20)
        return DataFile(copy, self.label, self.format, stamp_of(copy.stat()), self.folders)


def _dataset(group: FileGroup, options: SourceOptions, scratch: Path) -> SourceDataset:
    url = f"s3://{group.location.as_posix()}"
    if group.lake:
        folder = url.rsplit("/", 2)[0] if is_iceberg_metadata(url) else url
        return replace(lake_dataset(group.lake, url, group.name, options), urls=(folder,))
    notes, traits = group.notes, dict[str, Trait]()
    opener = partial(_open, group, options, notes, traits, scratch)
    return SourceDataset(group.name, "s3", opener, notes=notes, traits=traits, urls=(url,))


def _open(
    group: FileGroup, options: SourceOptions, notes: list[Limitation], traits: dict[str, Trait], scratch: Path
) -> TableStream:
    members = []
    for member in group.members:
        if not isinstance(member, _Object):
            members.append(member)
        elif member.format in ("parquet", "ipc"):
            members.append(member.pinned())
        else:  # Text is read more than once, and by DuckDB, which wants a local file.
            members.append(member.pinned().downloaded(scratch))
    return joined_pieces(open_pieces(replace(group, members=tuple(members)), options, notes, traits))
