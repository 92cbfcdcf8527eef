"""Models: loading them, and pickling them."""

import copy
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self, Unpack

from ._errors import ArgumentError, create
from ._executor import Executor
from ._files import Bundle, HeldFile, pack
from ._library import Handle, StrPath, decode, encode, lib, listed
from ._options import (
    Fixes,
    Folders,
    Keys,
    Names,
    Options,
    Ties,
    all_names,
    fixed_array,
    listed_folders,
    listed_names,
    make_options,
    spelt_keys,
)
from ._tensors import describe


class Model:
    """A YAML, ONNX or TFLite model, read and checked. It is immutable, and threads may share it.

    `weights` is a safetensors file in place of the one that the graph names; `random_weights` makes
    them up, for timing a graph. The files that a graph names must lie in its own folder, or in one
    of `allow_folders`. A pickle holds the contents of all the model's files.

    `preset`, `image`, `result` and `labels` say how a picture becomes the input and what the output
    holds, as acl-import's options do: `image={"range": (-1, 1)}`, `result={"kind": "mask"}`. An
    ONNX or TFLite model with a float input takes pictures only with a preset or a range.

    `state`, `fix` and `cut` edit the model: `state={"past.*": "present.*"}` feeds outputs back into
    inputs from run to run, `fix={"sr": 16000}` makes an input a constant, and `cut=["features"]`
    makes those values the only outputs.

    `signature` chooses among a TFLite model's `signatures`. The names that it gives to inputs and
    outputs are in `input_aliases` and `output_aliases`, and will do wherever a name is given.
    """

    def __init__(
        self,
        path: StrPath,
        *,
        weights: StrPath | None = None,
        random_weights: bool = False,
        allow_folders: Folders = None,
        preset: str | None = None,
        image: Keys = None,
        result: Keys = None,
        labels: StrPath | None = None,
        state: Ties = None,
        fix: Fixes = None,
        cut: Names = None,
        signature: str | None = None,
    ) -> None:
        folders = listed_folders(allow_folders)
        keywords = _keywords(random_weights, preset, image, result, state, fix, cut, signature)
        options = make_options(weights=weights, labels=labels, allow_folders=folders, **keywords)
        began = time.time_ns()
        handle = create(lib.acl_model_load, lib.acl_model_destroy, encode(path), options)
        graph_path = os.fsdecode(path)
        named = {"weights": weights, "labels": labels}
        given = {option: os.fsdecode(file) for option, file in named.items() if file is not None}
        files = [HeldFile(os.fsdecode(name), began) for name in listed("model_file", handle)]
        allowed = [
            Path(os.fsdecode(each)).absolute() for each in (Path(graph_path).parent, *folders)
        ]
        self._adopt(
            handle,
            lambda: (_unpack, (pack(graph_path, given, files), keywords, allowed)),
        )

    @classmethod
    def from_bytes(
        cls,
        graph: bytes,
        weights: bytes | None = None,
        *,
        random_weights: bool = False,
        preset: str | None = None,
        image: Keys = None,
        result: Keys = None,
        state: Ties = None,
        fix: Fixes = None,
        cut: Names = None,
        signature: str | None = None,
    ) -> Self:
        """A model from the contents of its file, and of its safetensors file. It opens no other."""
        graph, weights = _frozen(graph), None if weights is None else _frozen(weights)
        arguments = (graph, len(graph), weights, len(weights or b""))
        keywords = _keywords(random_weights, preset, image, result, state, fix, cut, signature)
        options = make_options(**keywords)
        handle = create(lib.acl_model_load_memory, lib.acl_model_destroy, *arguments, options)
        model = cls.__new__(cls)
        model._adopt(handle, lambda: (_from_bytes, (graph, weights, keywords)))
        return model

    def _adopt(self, handle: Handle, reduce: Callable[[], tuple[Any, ...]]) -> None:
        self._state: tuple[Handle, Callable[[], tuple[Any, ...]]] | None = (handle, reduce)
        self.inputs = tuple(describe(each.contents) for each in listed("model_input", handle))
        self.states = tuple(describe(each.contents) for each in listed("model_state", handle))
        self.output_names = tuple(map(decode, listed("model_output", handle, "_name")))
        self.signatures = all_names(partial(lib.acl_model_signature, handle))
        input_names = [info.name for info in self.inputs]
        self.input_aliases = _aliases(input_names, partial(lib.acl_model_input_alias, handle))
        self.output_aliases = _aliases(
            self.output_names, partial(lib.acl_model_output_alias, handle)
        )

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


def _keywords(
    random_weights: bool,
    preset: str | None,
    image: Keys,
    result: Keys,
    state: Ties,
    fix: Fixes,
    cut: Names,
    signature: str | None,
) -> dict[str, Any]:
    """The options that name no file, which a pickle holds as they are."""
    return {
        "random_weights": random_weights,
        "preset": preset,
        "image": spelt_keys(image),
        "result": spelt_keys(result),
        "state": dict(state or {}),
        "fix": {name: fixed_array(name, value) for name, value in (fix or {}).items()},
        "cut": listed_names(cut),
        "signature": signature,
    }


def _aliases(names: Sequence[str], alias_at: Callable[[int, int], bytes | None]) -> dict[str, str]:
    """From each alias to the name that it stands for. One that is a name itself stands for none."""
    found: dict[str, str] = {}
    for index, name in enumerate(names):
        for alias in all_names(partial(alias_at, index)):
            if alias not in names:
                found.setdefault(alias, name)
    return found


def _frozen(contents: bytes) -> bytes:
    return contents if isinstance(contents, bytes) else memoryview(contents).tobytes()


def _from_bytes(graph: bytes, weights: bytes | None, keywords: dict[str, Any]) -> Model:
    return Model.from_bytes(graph, weights, **keywords)


def _unpack(bundle: Bundle, keywords: dict[str, Any], allowed: list[Path]) -> Model:
    """The files are removed at once: the library and the model both hold them open.

    The graph may still name an absent file in one of the folders that were `allowed` it.
    """
    with tempfile.TemporaryDirectory(prefix="aclengine-", ignore_cleanup_errors=True) as folder:
        home = bundle.unpack(Path(folder))
        files: dict[str, Any] = {option: home / name for option, name in bundle.given.items()}
        return Model(home / bundle.graph, allow_folders=[folder, *allowed], **keywords, **files)
