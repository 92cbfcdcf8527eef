# shellcheck shell=sh
# The tests as an aarch64 build, on a plain ARMv8.0 core and on one with dot products and fp16.
. .ci/common.sh

.ci/cross-configure aarch64 build-aarch64
for cpu in cortex-a53 cortex-a76; do
    echo "On $cpu"
    QEMU_CPU=$cpu make_in build-aarch64 check
done
