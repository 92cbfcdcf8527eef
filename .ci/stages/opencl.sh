# shellcheck shell=sh
# The OpenCL kernels against the reference: on PoCL, with small groups, and under Oclgrind.
. .ci/common.sh

use_pocl
install_packages oclgrind
use_tools
alone_in build make_in build tests/check-opencl tests/check-sizes

if for_release "the kernel harness on PoCL, with large and small groups"; then
    build/tests/check-opencl --cases 4
    POCL_MAX_WORK_GROUP_SIZE=64 build/tests/check-opencl --cases 2 --others 0 --seed 2
    POCL_MAX_WORK_GROUP_SIZE=16 build/tests/check-opencl --cases 2 --others 0 --seed 4
fi
build/tests/check-sizes opencl
build/tests/check-opencl 'gemm_lowp out=f32 | 255:u8[2,40001]@1,0 255:u8[40001,3]@1,0' # past 2^31

# Oclgrind tells of a bad access or a race only in its log.
log=build/oclgrind.log
: >$log
ACL_CACHE_DIR='' oclgrind --data-races --check-api --log $log \
    build/tests/check-opencl --cases 1 --seed 3 >build/oclgrind.out || fail "$(cat build/oclgrind.out)"
cat build/oclgrind.out
grep -q '^device: Oclgrind' build/oclgrind.out || fail "the kernels did not run on Oclgrind"
if [ -s $log ]; then
    head -n 40 $log
    fail "Oclgrind found the faults above"
fi

echo "Every graph has a kernel for each of its nodes"
for precision in f32 f16; do
    acl-check --backend opencl --no-fallback --precision $precision graphs/*.yaml >/dev/null 2>&1 ||
        acl-check --backend opencl --no-fallback --precision $precision graphs/*.yaml
done
