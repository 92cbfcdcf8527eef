# shellcheck shell=sh
# The engine's answers against those of other libraries.
. .ci/common.sh

[ -d tests/peers ] || skip "there is no tests/peers"
use_tools
use_python
python tests/peers/exports.py --prune
pytest --quiet -r s -p no:cacheprovider tests/peers
