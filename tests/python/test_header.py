"""The binding's structures, enumerations and signatures are those of aclengine.h."""

import ctypes
import re

import pytest

from aclengine import _header
from conftest import ROOT

HEADER = re.sub(r"/\*.*?\*/", "", (ROOT / "engine/include/aclengine.h").read_text(), flags=re.S)
# Only C registers custom operators.
HEADER = re.sub(r"typedef struct acl_custom_node .*?#endif\s*;", "", HEADER, flags=re.S)
SCALARS = {
    "void": None,
    "size_t": ctypes.c_size_t,
    **{name: getattr(ctypes, f"c_{name}") for name in ("bool", "char", "int", "float", "double")},
    **{f"{name}_t": getattr(ctypes, f"c_{name}") for name in ("int32", "int64", "uint64")},
}
ENUMS = dict(re.findall(r"typedef enum (\w+) \{(.*?)\}", HEADER, re.S))
STRUCTS = dict(re.findall(r"typedef struct (\w+) \{(.*?)\}", HEADER, re.S))
HANDLES = re.findall(r"typedef struct (\w+) \1;", HEADER)
CALLBACKS = {
    name: (result, parameters)
    for result, name, parameters in re.findall(r"typedef (\w+) (\w+)\((.*?)\);", HEADER, re.S)
}
FUNCTIONS = {
    name: (result, parameters)
    for result, name, parameters in re.findall(r"\nACL_API ([\w *]+?)(\w+)\((.*?)\);", HEADER, re.S)
}


def mirror(name):
    return getattr(_header, name.removeprefix("acl_").title().replace("_", ""))


def ctype(declaration):
    """Of `const char *name`, with or without the name."""
    base = re.sub(r"\bconst\b|\*", " ", declaration).split()[0]
    stars = declaration.count("*")
    if stars and base in ("void", "char", *HANDLES):
        kind, stars = ctypes.c_char_p if base == "char" else ctypes.c_void_p, stars - 1
    elif base in CALLBACKS:
        kind, stars = mirror(base), stars - 1
    else:
        kind = ctypes.c_int if base in ENUMS else mirror(base) if base in STRUCTS else SCALARS[base]
    for _ in range(stars):
        kind = ctypes.POINTER(kind)
    return kind


def parameter_types(parameters):
    return tuple(ctype(each) for each in parameters.split(",") if each != "void")


@pytest.mark.parametrize("name", STRUCTS)
def test_a_structure_has_the_same_fields(name):
    fields = []
    for declaration in STRUCTS[name].split(";")[:-1]:
        for declarator in declaration.split(","):
            field, is_array = re.search(r"(\w+)(\[ACL_MAX_RANK\])?$", declarator).groups()
            kind = ctype(declaration)
            fields.append((field, kind * _header.MAX_RANK if is_array else kind))
    assert list(mirror(name)._fields_) == fields


def test_functions_and_callbacks_have_the_same_signatures():
    assert f"#define ACL_MAX_RANK {_header.MAX_RANK}\n" in HEADER
    for name, signature in _header.FUNCTIONS.items():
        result, parameters = FUNCTIONS[name]
        assert signature == (ctype(result), *parameter_types(parameters)), name
    for name, (result, parameters) in CALLBACKS.items():
        assert mirror(name) is ctypes.CFUNCTYPE(ctype(result), *parameter_types(parameters)), name


def test_no_function_is_called_without_a_signature_and_every_option_has_one():
    source = "".join(path.read_text() for path in (ROOT / "tools/python/aclengine").glob("*.py"))
    called = set(re.findall(r"\blib\.(acl_\w+)", source))
    setters = {name for name in FUNCTIONS if name.startswith("acl_options_")}
    setters.remove("acl_options_add_custom_op")
    assert called and setters
    assert called | setters <= set(_header.FUNCTIONS)


def test_enumerations_have_the_same_values():
    mirrors = {
        "acl_status": _header.STATUSES,
        "acl_severity": _header.SEVERITIES,
        "acl_type": _header.TYPES,
        "acl_pixel_format": _header.PIXEL_FORMATS,
        "acl_yuv_space": _header.YUV_SPACES,
        "acl_output_kind": _header.OUTPUT_KINDS,
    }
    assert mirrors.keys() == ENUMS.keys()
    for name, body in ENUMS.items():
        members = re.findall(r"(\w+) = (\d+)", body)
        assert len(members) == len(mirrors[name]), name
        for member, value in members:
            assert member.lower().endswith("_" + mirrors[name][int(value)])
