# shellcheck shell=sh
# The models that the project ships: they pass acl-check, and the sample keeps its accuracy.
. .ci/common.sh

install_packages dataset-fashion-mnist curl ca-certificates
use_tools
use_python

tests/graphs/fetch.sh
for graph in graphs/*.yaml; do
    graphs/fetch "$graph"
done
acl-check --strict graphs/*.yaml samples/*/*.yaml >/dev/null
python samples/fashion/evaluate.py --at-least 90
