# shellcheck shell=sh
# The Python package on build/'s library, and its sample on a Ray cluster. dist installs it.
. .ci/common.sh

use_tools
use_python
export ACLENGINE_LIBRARY="$root/build/.libs/libaclengine.so" PYTHONPATH="$root/tools/python"
[ -f "$ACLENGINE_LIBRARY" ] || fail "build/ has no shared library; configure it with --enable-shared"
for_release "the sample on a Ray cluster" || set -- --ignore tests/python/test_ray.py
pytest --quiet -r s -p no:cacheprovider tests/python "$@"
