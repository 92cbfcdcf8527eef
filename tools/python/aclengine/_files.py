"""Carries the files that a model was read from to a process that lacks them."""

import contextlib
import json
import os
import pickle
import re
import stat
import time
import weakref
from dataclasses import dataclass
from pathlib import Path

SMALL = 1 << 20  # bytes; reading such a file at once costs less than a descriptor


def _inode(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_nlink, status.st_mode, status.st_uid, status.st_gid


class HeldFile:
    """A file as it was when its model was loaded, even if it is later removed or replaced."""

    def __init__(self, path: str, loading_began_ns: int) -> None:
        self.path = path
        self._real_path = Path(os.path.realpath(path))  # which outlasts a chdir()
        self._contents: bytes | None = None
        self._descriptor: int | None = None
        try:
            if not stat.S_ISREG(Path(path).stat().st_mode):
                return  # a pipe, which cannot be read again
            descriptor = os.open(path, os.O_RDONLY)
        except OSError:
            return  # which matters only to a pickle
        close = weakref.finalize(self, os.close, descriptor)
        self._descriptor, self._status = descriptor, os.fstat(descriptor)
        self._is_stale = loading_began_ns < self._status.st_ctime_ns <= time.time_ns()
        if self._status.st_size <= SMALL:
            with contextlib.suppress(pickle.PicklingError):  # a pickle will meet it again
                self._contents = self.read()
                close()

    def _has_changed(self, now: os.stat_result) -> bool:
        """The inode's time counts unless something harmless can be seen to have moved it."""
        then = self._status
        if self._is_stale or (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns):
            return True
        try:
            named = self._real_path.stat()
        except OSError:
            return False
        return now.st_ctime_ns != then.st_ctime_ns and _inode(named) == _inode(then)

    def read(self) -> bytes:
        if self._contents is not None:
            return self._contents
        if self._descriptor is None:
            raise pickle.PicklingError(f"'{self.path}' cannot be read again; use Model.from_bytes")
        pieces, offset = [], 0
        while piece := os.pread(self._descriptor, max(self._status.st_size - offset, 1), offset):
            pieces.append(piece)
            offset += len(piece)
        if self._has_changed(os.fstat(self._descriptor)):
            raise pickle.PicklingError(f"'{self.path}' was rewritten; load the model again")
        return b"".join(pieces)


@dataclass(frozen=True)
class Bundle:
    """A model's files, by their paths from the graph's folder."""

    graph: str
    given: dict[str, str]  # by their options, the files in place of those that the graph names
    contents: dict[str, bytes]

    def unpack(self, folder: Path) -> Path:
        """Writes the files, and gives the graph's folder: so deep that no `..` leads outside."""
        depth = max(name.split("/").count("..") for name in self.contents)
        home = folder.joinpath(*["aclengine.folder"] * depth)
        for name, contents in self.contents.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_bytes(contents)
        return home


def _rename(graph: bytes, path: str, name: str) -> tuple[bytes, int]:
    """Replaces an absolute path wherever it is a whole scalar of a YAML graph."""
    if not path.startswith("/") or b"\0" in graph:
        return graph, 0
    pattern = rb"""(?<=[\s'":,{])%s(?=[\s'",}]|\Z)""" % re.escape(os.fsencode(path))
    return re.subn(pattern, name.encode(), graph)


def _shards(weights: HeldFile) -> dict[str, str]:
    """If the file is an index, the names of its shards, by their paths."""
    contents = weights.read()
    if b"\0" in contents[:8]:  # as in the length that starts a safetensors file
        return {}
    names = json.loads(contents)["weight_map"].values()
    folder = weights.path[: weights.path.rfind("/") + 1]
    return {folder + name: name for name in names}


def pack(graph_path: str, given: dict[str, str], files: list[HeldFile]) -> Bundle:
    held = {file.path: file for file in files}
    folder = graph_path[: graph_path.rfind("/") + 1]  # as the library puts it before a name
    graph = held.pop(graph_path).read()
    contents: dict[str, bytes] = {}
    aliases: dict[str, str] = {}
    weights = held.get(given.get("weights", ""))
    shards = _shards(weights) if weights else {}
    for index, (path, file) in enumerate(held.items()):
        alias = f"aclengine.file.{index}"
        data = file.read()
        if path in shards:  # it goes beside its index's alias
            contents[shards[path]] = data
            continue
        graph, renamed = _rename(graph, path, alias)
        name = path.removeprefix(folder)
        aliases |= {option: alias for option, each in given.items() if each == path}
        is_beside = not renamed and path.startswith(folder) and not name.startswith("/")
        if is_beside and path != given.get("weights"):  # the graph may name given labels too
            contents[name] = data
        if renamed or path in given.values():
            contents[alias] = data
        elif not is_beside:
            raise pickle.PicklingError(f"the graph must name '{path}' by a relative path")
    name = graph_path.removeprefix(folder)
    return Bundle(name, aliases, {name: graph, **contents})
