# shellcheck shell=sh
# clang-tidy on every C file.
. .ci/common.sh

install_build_packages
bootstrap build # for the embedded kernels
# shellcheck disable=SC2046 # file names without spaces
.ci/tidy $(sources '*.c')
