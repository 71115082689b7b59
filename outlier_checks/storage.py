"""Where files are kept: on this machine, or in an object store. Failures raise `OSError`."""

from __future__ import annotations

import glob
import os
import posixpath
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, BinaryIO, Protocol

from outlier_checks.errors import FileError, import_extra

Location = str | os.PathLike[str]
_PROVIDERS = {
    "s3": "s3",
    "s3a": "s3",
    "gs": "gcs",
    "gcs": "gcs",
    "az": "azure",
    "abfs": "azure",
    "abfss": "azure",
}
_URL = re.compile(rf"(?P<scheme>{'|'.join(_PROVIDERS)})://(?P<authority>[^/]*)")
_AZURE_AUTHORITY = re.compile(r"((?P<container>.+)@)?(?P<account>[^.]+)\.(dfs|blob)\..+")
_VERSION_QUERY = re.compile(r"[?&](versionid|generation)=", re.IGNORECASE)
_LOCK_SECONDS = 120


class FileSystem(Protocol):
    def open(self, location: str) -> BinaryIO: ...

    def exists(self, location: str) -> bool: ...

    def is_folder(self, location: str) -> bool: ...

    def files(self, pattern: str) -> list[str]:
        """Every file below a folder, or that a glob matches."""

    def put(self, file: Path, location: str) -> None:
        """Atomically give `location` the content of the local `file`, which may be consumed."""

    def back_up(self, location: str, file: Path) -> None:
        """Save `location`, which is about to be replaced or removed, as the local `file`."""

    def remove(self, location: str) -> None:
        """A file, if it is there."""

    def lock(self, location: str) -> AbstractContextManager[Any]:
        """Held by one process at a time."""


class _Disk:
    def open(self, location: str) -> BinaryIO:
        return Path(location).open("rb")

    def exists(self, location: str) -> bool:
        return os.path.lexists(location)

    def is_folder(self, location: str) -> bool:
        return Path(location).is_dir()

    def files(self, pattern: str) -> list[str]:
        if self.is_folder(pattern):
            walk = os.walk(pattern, followlinks=True)
            return [str(Path(folder, name)) for folder, _, names in walk for name in names]
        found = glob.glob(pattern, recursive=True)  # noqa: PTH207
        return [location for location in found if not self.is_folder(location)]

    def put(self, file: Path, location: str) -> None:
        Path(location).parent.mkdir(parents=True, exist_ok=True)
        file.replace(location)

    def back_up(self, location: str, file: Path) -> None:
        Path(location).replace(file)

    def remove(self, location: str) -> None:
        Path(location).unlink(missing_ok=True)

    def lock(self, location: str) -> AbstractContextManager[Any]:
        from filelock import FileLock

        target = Path(os.path.realpath(location))
        target.parent.stat()  # The lock would make a folder that is missing.
        # The lock file is empty and permanent, and every user must open it for writing.
        return FileLock(target.with_name(f".{target.name}.lock"), _LOCK_SECONDS, mode=0o666)


class ObjectStore:
    """Credentials and endpoints are the provider's own settings, such as `AWS_PROFILE`."""

    def __init__(self, url: str) -> None:
        scheme, _, rest = url.partition("://")
        if re.match(r"[^/]*:[^@]*@", rest):
            raise OSError("give credentials in the environment, not in the URL")
        if _VERSION_QUERY.search(rest):
            raise OSError(
                "a URL with a versionId or generation is not supported; download that version, "
                "or remove the query to use the latest one"
            )
        if _PROVIDERS[scheme] == "s3":
            import_extra("s3fs", "cloud")
        # Without the key, in which fsspec would take "::" for a chain of file systems.
        self._root_url = f"{scheme}://{rest.partition('/')[0]}"
        with _as_os_errors():
            fsspec = import_extra("fsspec", "cloud")
            self._store, self._root = fsspec.url_to_fs(self._root_url, use_listings_cache=False)

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        with _as_os_errors():
            return getattr(self._store, method)(*arguments, **options)

    def open(self, location: str) -> BinaryIO:
        if self._call("info", location)["type"] != "file":
            raise IsADirectoryError("it is a folder")
        stream: BinaryIO = self._call("open", location, "rb")
        return stream

    def exists(self, location: str) -> bool:
        return bool(self._call("exists", location))

    def is_folder(self, location: str) -> bool:
        return not glob.has_magic(location) and bool(self._call("isdir", location))

    def files(self, pattern: str) -> list[str]:
        found = self._call("glob" if glob.has_magic(pattern) else "find", pattern, detail=True)
        names = (name for name, facts in found.items() if facts["type"] == "file")
        keys = (name.removeprefix(self._root).removeprefix("/") for name in names)
        return [f"{self._root_url}/{key}" for key in keys if key and not key.endswith("/")]

    def put(self, file: Path, location: str) -> None:
        self._call("put_file", str(file), location)

    def back_up(self, location: str, file: Path) -> None:
        # Not a server-side copy, which Azure completes asynchronously.
        self._call("get_file", location, str(file))

    def remove(self, location: str) -> None:
        with suppress(FileNotFoundError):
            self._call("rm_file", location)

    @contextmanager
    def lock(self, location: str) -> Iterator[None]:
        """Hold an object that is created only if it is absent, which the store decides."""
        # Fail now if deletion is denied, rather than create a lock that cannot be released.
        self.remove(beside(location, "probe"))
        marker, deadline = beside(location, "lock"), time.monotonic() + _LOCK_SECONDS
        while not self._try_create(marker):
            if time.monotonic() > deadline:
                raise TimeoutError(f"another run holds it; if none does, delete {marker}")
            time.sleep(0.2)
        try:
            yield
        except BaseException:
            with suppress(OSError):
                self.remove(marker)
            raise
        try:
            self.remove(marker)
        except OSError as error:
            raise FileError(
                f"{location}: saved, but still locked: {error}; delete {marker}"
            ) from error

    def _try_create(self, location: str) -> bool:
        try:
            self._call("pipe_file", location, b"", mode="create")
        except FileExistsError:
            return False
        except OSError as error:
            # S3 answers 409 to concurrent conditional writes, and s3fs translates only some 412s.
            response = getattr(error.__cause__, "response", None)
            if not isinstance(response, dict):
                raise
            if response["ResponseMetadata"]["HTTPStatusCode"] not in (409, 412):
                raise
            return False
        return True


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise FileNotFoundError("no such bucket or object") from error
    except OSError:
        raise
    except Exception as error:  # each provider's client has its own kinds
        raise OSError(" ".join(str(error).split())[:300]) from error


def is_remote(location: Location) -> bool:
    return _URL.match(str(location)) is not None


def store_of(location: Location) -> FileSystem:
    return ObjectStore(str(location)) if is_remote(location) else _Disk()


def beside(location: str, ending: str) -> str:
    """A hidden name in the same folder."""
    folder, slash, name = location.rstrip("/").replace(os.sep, "/").rpartition("/")
    return f"{folder}{slash}.{name[:50]}.{ending}"


def exists(location: Location) -> bool:
    return store_of(location).exists(os.fspath(location))


def is_folder(location: Location) -> bool:
    return store_of(location).is_folder(os.fspath(location))


def list_files(location: Location) -> list[tuple[str, PurePosixPath]]:
    """The files of a folder or a glob, or one file; each with its place below their folder."""
    store, pattern = store_of(location), os.fspath(location)
    root = _to_posix_path(pattern)
    if store.is_folder(pattern):
        files = store.files(pattern)
    elif store.exists(pattern):
        root, files = root.parent, [pattern]
    else:
        files = store.files(pattern)
        while glob.has_magic(str(root)):
            root = root.parent
    return [(file, _to_posix_path(file).relative_to(root)) for file in files]


def _to_posix_path(location: str) -> PurePosixPath:
    return PurePosixPath(location.replace(os.sep, "/"))


@dataclass(frozen=True)
class ResolvedLocation:
    """A location without its aliases: relative paths, links and alternative URL schemes."""

    path: PurePath
    """For an object, it starts with the provider and the bucket."""
    inode: tuple[int, int] | None = None
    """The device and inode numbers of an existing local file, which hard links share."""
    account: str | None = None
    """The Azure account, if the URL names one. Otherwise it may be any account."""

    def overlaps(self, other: ResolvedLocation) -> bool:
        """Return True if the two are the same file, or one is a directory above the other."""
        if self.inode is not None and self.inode == other.inode:
            return True
        is_nested = self.path.is_relative_to(other.path) or other.path.is_relative_to(self.path)
        return is_nested and self._may_share_account(other)

    def matches(self, pattern: ResolvedLocation) -> bool:
        """Return True if the glob `pattern` would list a file at this location."""
        return self.path.full_match(pattern.path) and self._may_share_account(pattern)

    def _may_share_account(self, other: ResolvedLocation) -> bool:
        return self.account is None or other.account is None or self.account == other.account


def resolve(location: str) -> ResolvedLocation:
    url = _URL.match(location)
    if url is None:
        path = Path(os.path.realpath(location))
        try:
            status = path.stat()
        except OSError:
            return ResolvedLocation(path)
        return ResolvedLocation(path, inode=(status.st_dev, status.st_ino))
    provider, bucket, account = _PROVIDERS[url["scheme"]], url["authority"], None
    if provider == "azure" and (azure := _AZURE_AUTHORITY.fullmatch(bucket)):
        bucket, account = azure["container"] or "", azure["account"].lower()
    key = posixpath.normpath(f"{provider}/{bucket}/{location[url.end() :]}")
    return ResolvedLocation(PurePosixPath(key), account=account)


def open_input(location: Location) -> BinaryIO:
    """A binary stream that can seek, unless it is a pipe."""
    return store_of(location).open(os.fspath(location))


def read_at_most(location: Location, limit: int) -> bytes | None:
    """The file's bytes, or None if there are more than `limit`."""
    with open_input(location) as stream:
        content = stream.read(limit + 1)
    return None if len(content) > limit else content


def locked(location: Location) -> AbstractContextManager[Any]:
    """For reading a file and writing it again while no other run does."""
    return store_of(location).lock(os.fspath(location))
