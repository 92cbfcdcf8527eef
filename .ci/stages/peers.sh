# shellcheck shell=sh
# The engine's answers against those of other libraries, and its refusals of files past a limit.
. .ci/common.sh

use_tools
use_python
export ACLENGINE_LIBRARY="$root/build/.libs/libaclengine.so" PYTHONPATH="$root/tools/python"
if for_release "whole networks against PyTorch, as graphs and as its exporters write them"; then
    python tests/peers/exports.py --prune
else
    set -- --ignore tests/peers/test_exports.py --ignore tests/peers/test_graphs.py
fi
pytest --quiet -r s -p no:cacheprovider tests/peers "$@"
pytest --quiet -r s -p no:cacheprovider tests/limits
