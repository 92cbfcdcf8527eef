# shellcheck shell=sh
# The tests under AddressSanitizer and UndefinedBehaviorSanitizer.
. .ci/common.sh

install_build_packages
use_pocl
share_cases "under the sanitizers"
# Unrolled kernels compile three times as fast when they call their checks.
configure_in build-sanitize --disable-shared --with-criterion \
    CFLAGS="-O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
--param=asan-instrumentation-with-call-threshold=100"

# Criterion takes a case that leaks for a pass unless it aborts. The tests ask for more memory
# than there is, to see it refused.
export ASAN_OPTIONS=abort_on_error=1:allocator_may_return_null=1
export UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1
printf 'leak:%s\n' libpocl libLLVM libclang-cpp >build-sanitize/foreign-leaks
export LSAN_OPTIONS="suppressions=$root/build-sanitize/foreign-leaks:print_suppressions=0"
make_for_tests build-sanitize check
