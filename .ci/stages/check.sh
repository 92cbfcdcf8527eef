# shellcheck shell=sh
# The README's command, with warnings as errors.
. .ci/common.sh

use_pocl
bootstrap check
