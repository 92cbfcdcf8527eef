# shellcheck shell=sh
# A 32-bit build with warnings as errors. It has no Criterion, so it runs the kernel harness and
# the sample.
. .ci/common.sh

.ci/cross-configure armv7 build-armv7
make_for_tests build-armv7 check
build-armv7/emulate build-armv7/tools/acl-run --top 1 \
    samples/fashion/fashion.yaml samples/fashion/pictures/sneaker.png | grep Sneaker
