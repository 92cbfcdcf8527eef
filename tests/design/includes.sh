#!/bin/sh
# Includes run one way, as docs/architecture.md lays down.
set -eu
cd "$(dirname "$0")/../.."
. tests/support/checks.sh

echo "  RUN      tests/design/includes"
includes=$(grep -r -I -E '^ *# *include *["<]' engine backends tools samples)
expect_none "these includes run the wrong way" \
    "$(echo "$includes" | awk -f tests/design/includes.awk)"

expect_none "only engine/api may name a back end" \
    "$(grep -r -I -n -w -E 'acl_(backend|driver)_(cpu|opencl|reference)' engine |
        grep -v '^engine/api/')"

expect_none "the Python package names what the public header lacks" \
    "$(missing_from "$(library_names engine/include/aclengine.h)" \
        "$(library_names tools/python/aclengine/*.py)")"

# Each rule catches what it is for.
while read -r file name; do
    [ "$(echo "$file:#include $name" | awk -f tests/design/includes.awk)" ] ||
        fail "$file would be allowed to include $name"
done <<'END'
engine/base/a.c "graph/graph.h"
engine/formats/tensors/a.c <vision/image.h>
engine/passes/validate/a.c "vision/preprocess.h"
engine/formats/onnx/a.c "passes/rewrite/editor.h"
engine/include/aclengine.h "base/arena.h"
engine/unlisted/a.c "base/arena.h"
engine/ops/a.c "../passes/validate/validate.h"
engine/ops/a.c "engine/passes/validate/validate.h"
engine/runtime/a.c "backends/cpu/cpu.h"
engine/api/a.c "backends/cpu/gemm/gemm.h"
engine/api/a.c "tools/common/text.h"
backends/cpu/a.c "vision/image.h"
backends/opencl/a.c "backends/cpu/cpu.h"
samples/a.c "tools/common/text.h"
tools/run/stream/a.c "graph/graph.h"
tools/check/a.c "tools/import/target.h"
tools/common/a.c "tools/run/flags.h"
tools/tune/a.c "tests/support/node.h"
END
finish
