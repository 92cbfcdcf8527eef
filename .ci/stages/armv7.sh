# shellcheck shell=sh
# A 32-bit build with warnings as errors. It has no Criterion, so it runs the kernel harness and
# the sample.
. .ci/common.sh

.ci/cross-configure armv7 build-armv7
make_for_tests build-armv7 check
echo "On a Cortex-A9, which has NEON but no VFPv4"
QEMU_CPU=cortex-a9 build-armv7/emulate build-armv7/tests/check-kernels --isa neon --expect-isa neon
build-armv7/emulate build-armv7/tools/acl-run --top 1 \
    samples/fashion/fashion.yaml samples/fashion/pictures/sneaker.png | grep Sneaker
