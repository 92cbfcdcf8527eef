# shellcheck shell=sh
# The tests as an aarch64 build, on a plain ARMv8.0 core and on one with dot products and fp16, and
# the i8mm kernels on a core that has those. Then the hot loops of that build, against their bounds.
. .ci/common.sh

share_cases "on aarch64"
.ci/cross-configure aarch64 build-aarch64
echo "On cortex-a53"
make_for_tests build-aarch64 check QEMU_CPU=cortex-a53

# on CPU PROGRAM [ARGUMENT...]
on() (
    echo "On $*"
    export QEMU_CPU="$1"
    shift
    cd build-aarch64 && ./emulate "$@"
)

if for_release "the suites that use no kernel of its own, on cortex-a76"; then
    on cortex-a76 tests/unit
else
    on cortex-a76 tests/unit --filter '@(precision|fused_groups|dispatch|random_graphs|random_quantised)/*'
fi
on cortex-a76 tests/check-kernels --isa dotprod
on max tests/check-kernels --isa i8mm lowp
on max tests/check-kernels --isa i8mm strips_int8

install_packages llvm-19 python3
python3 -B tests/bench/neon/loops.py build-aarch64
