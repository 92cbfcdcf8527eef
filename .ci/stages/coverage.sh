# shellcheck shell=sh
# The project's own tests reach nine lines in ten of engine/.
. .ci/common.sh

install_build_packages
install_packages gcovr
use_pocl
use_python

# Only engine/ differs from build/, so ccache has the rest.
configure_in build-coverage --enable-werror --with-criterion CFLAGS=-O2 LIBS=-lgcov \
    LDFLAGS=-Wl,--exclude-libs,libgcov.a
make_counting() {
    make_in build-coverage --eval 'engine/%.lo: CFLAGS += -O0 --coverage -fprofile-update=atomic' \
        COLD_CFLAGS= "$@"
}
make_counting all
find build-coverage -name '*.gcda' -delete
echo "SKIPPED: the suite failing_tools, whose faults would reach gcov as it writes its counts"
(export CRITERION_TEST_PATTERN='!(failing_tools/*)' && make_counting check)

export PATH="$root/build-coverage/tools:$PATH"
export ACLENGINE_LIBRARY="$root/build-coverage/.libs/libaclengine.so" PYTHONPATH="$root/tools/python"
pytest --quiet -p no:cacheprovider tests/peers \
    --ignore tests/peers/test_exports.py --ignore tests/peers/test_graphs.py
pytest --quiet -p no:cacheprovider tests/limits
gcovr --root . --filter engine/ --print-summary --output build-coverage/lines.txt \
    --fail-under-line 90 build-coverage/engine
