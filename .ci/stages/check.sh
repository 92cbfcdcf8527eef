# shellcheck shell=sh
# The README's command, with warnings as errors.
. .ci/common.sh

./bootstrap check --enable-werror --with-criterion
