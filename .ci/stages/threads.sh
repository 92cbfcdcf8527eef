# shellcheck shell=sh
# Threads that share models, pictures and packed weights, under ThreadSanitizer.
. .ci/common.sh

install_build_packages
configure_in build-threads --disable-shared --disable-opencl --without-criterion \
    CFLAGS="-O1 -g1 -fsanitize=thread"
# The threads spend no time in the readers, which compile in half the time without optimising.
make_in build-threads tests/check-threads COLD_CFLAGS=-O0

export TSAN_OPTIONS=halt_on_error=1
build-threads/tests/check-threads
