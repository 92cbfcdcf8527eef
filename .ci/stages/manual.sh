# shellcheck shell=sh
# The manual's commands, graphs, programs and links.
. .ci/common.sh

use_tools
use_python
pytest --quiet -r s -p no:cacheprovider tests/manual
