"""Models: loading them, and pickling them."""

import copy
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, Unpack

from ._errors import ArgumentError, create
from ._executor import Executor
from ._files import Bundle, HeldFile, pack
from ._library import Handle, StrPath, decode, encode, lib, listed
from ._options import Folders, Options, listed_folders, make_options
from ._tensors import describe


class Model:
    """A YAML, ONNX or TFLite model, read and checked. It is immutable, and threads may share it.

    `weights` is a safetensors file in place of the one that the graph names; `random_weights` makes
    them up, for timing a graph. The files that a graph names must lie in its own folder, or in one
    of `allow_folders`. A pickle holds the contents of all the model's files.
    """

    def __init__(
        self,
        path: StrPath,
        *,
        weights: StrPath | None = None,
        random_weights: bool = False,
        allow_folders: Folders = None,
    ) -> None:
        folders = listed_folders(allow_folders)
        options = make_options(
            weights=weights, random_weights=random_weights, allow_folders=folders
        )
        handle = create(lib.acl_model_load, lib.acl_model_destroy, encode(path), options)
        graph_path = os.fsdecode(path)
        weights_path = None if weights is None else os.fsdecode(weights)
        files = [HeldFile(os.fsdecode(name)) for name in listed("model_file", handle)]
        allowed = [
            Path(os.fsdecode(each)).absolute() for each in (Path(graph_path).parent, *folders)
        ]
        self._adopt(
            handle,
            lambda: (_unpack, (pack(graph_path, weights_path, files), random_weights, allowed)),
        )

    @classmethod
    def from_bytes(
        cls, graph: bytes, weights: bytes | None = None, *, random_weights: bool = False
    ) -> Self:
        """A model from the contents of its file, and of its safetensors file. It opens no other."""
        graph, weights = _frozen(graph), None if weights is None else _frozen(weights)
        arguments = (graph, len(graph), weights, len(weights or b""))
        options = make_options(random_weights=random_weights)
        handle = create(lib.acl_model_load_memory, lib.acl_model_destroy, *arguments, options)
        model = cls.__new__(cls)
        model._adopt(handle, lambda: (_from_bytes, (graph, weights, random_weights)))
        return model

    def _adopt(self, handle: Handle, reduce: Callable[[], tuple[Any, ...]]) -> None:
        self._state: tuple[Handle, Callable[[], tuple[Any, ...]]] | None = (handle, reduce)
        self.inputs = tuple(describe(each.contents) for each in listed("model_input", handle))
        self.output_names = tuple(map(decode, listed("model_output", handle, "_name")))

    def _open(self) -> tuple[Handle, Callable[[], tuple[Any, ...]]]:
        state = self._state
        if state is None:
            raise ArgumentError("the model is closed")
        return state

    def executor(self, **options: Unpack[Options]) -> Executor:
        """Prepares the model to run."""
        return Executor(self, **options)

    def close(self) -> None:
        """Lets go of the model now, rather than when it is collected. Its executors go on."""
        self._state = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return self._open()[1]()

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __deepcopy__(self, _: object) -> Self:
        return copy.copy(self)

    def __repr__(self) -> str:
        inputs = ", ".join(f"{each.name}: {each}" for each in self.inputs)
        return f"<aclengine.Model ({inputs}) -> {', '.join(self.output_names)}>"


def _frozen(contents: bytes) -> bytes:
    return contents if isinstance(contents, bytes) else memoryview(contents).tobytes()


def _from_bytes(graph: bytes, weights: bytes | None, random_weights: bool) -> Model:
    return Model.from_bytes(graph, weights, random_weights=random_weights)


def _unpack(bundle: Bundle, random_weights: bool, allowed: list[Path]) -> Model:
    """The files are removed at once: the library has mapped them, and the model holds them open.

    The graph may still name an absent file in one of the folders that were `allowed` it.
    """
    with tempfile.TemporaryDirectory(prefix="aclengine-", ignore_cleanup_errors=True) as folder:
        home = bundle.unpack(Path(folder))
        weights = home / bundle.weights if bundle.weights else None
        return Model(
            home / bundle.graph,
            weights=weights,
            random_weights=random_weights,
            allow_folders=[folder, *allowed],
        )
