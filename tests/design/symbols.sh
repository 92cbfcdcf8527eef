#!/bin/sh
# The libraries of the current build folder define what they should, and nothing else.
# NM names the nm to use.
set -eu
top=$(dirname "$0")/../..
. "$top/tests/support/checks.sh"

# defined NM_ARGUMENT...: a library's global symbols.
defined() {
    ${NM:-nm} --defined-only --extern-only "$@" | awk 'NF == 3 { sub(/@.*/, "", $3); print $3 }'
}

# expect_listed WHAT SYMBOLS
expect_listed() {
    expect_none "$1 has these, but tests/design/symbols.txt does not" \
        "$(missing_from "$listed" "$2")"
    expect_none "$1 has lost these" "$(missing_from "$2" "$listed")"
}

echo "  RUN      tests/design/symbols"
listed=$(cat "$top/tests/design/symbols.txt")
expect_listed aclengine.h \
    "$(sed -n 's/^ACL_API [^(]*\(acl_[a-z0-9_]*\)(.*/\1/p' "$top/engine/include/aclengine.h")"
expect_none "the caller in tests/compatibility never calls these" \
    "$(missing_from "$(${NM:-nm} --undefined-only tests/compatibility/*.o | library_names -)" \
        "$listed")"

if [ -e .libs/libaclengine.so ]; then
    expect_listed "the shared library" "$(defined --dynamic .libs/libaclengine.so)"
else
    echo "SKIPPED: the exported symbols, as this build has no shared library"
fi

# A static library cannot hide its internals. Names that start with __ are the compiler's.
internals=$(defined .libs/libengine.a)
expect_none "the engine lacks these" "$(missing_from "$internals" "$listed")"
expect_none "these global symbols must be static, or start with acl_" \
    "$(echo "$internals" | grep -v -E '^(acl_|__)')"
finish
