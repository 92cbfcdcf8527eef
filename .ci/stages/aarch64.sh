# shellcheck shell=sh
# The tests as an aarch64 build, on a plain ARMv8.0 core and on one with dot products and fp16.
# Then the hot loops of that build, against their bounds.
. .ci/common.sh

.ci/cross-configure aarch64 build-aarch64
for cpu in cortex-a53 cortex-a76; do
    echo "On $cpu"
    QEMU_CPU=$cpu make_in build-aarch64 check
done

install_packages llvm-19 python3
python3 -B tests/bench/neon/loops.py build-aarch64
