# shellcheck shell=sh
# The models that the project ships: they pass acl-check and run, and the sample keeps its accuracy.
. .ci/common.sh

install_packages dataset-fashion-mnist pocketsphinx-testdata curl ca-certificates
use_tools
use_python
export ACLENGINE_LIBRARY="$root/build/.libs/libaclengine.so" PYTHONPATH="$root/tools/python"

tests/graphs/fetch.sh
graphs/fetch resnet18 minilm smollm2 whisper_decoder
pytest --quiet -r s -p no:cacheprovider tests/graphs
pytest --quiet -r s -p no:cacheprovider tests/manual -k transformers
acl-check --strict graphs/resnet18.yaml samples/*/*.yaml >/dev/null

# No other checkpoint is downloaded: the peers stage holds these graphs against PyTorch.
for graph in graphs/*.yaml; do
    acl-run "$graph" --random-weights --no-fallback --bench 1 >/dev/null
done
python samples/fashion/evaluate.py --at-least 90 --int8-loses-at-most 0.5 --no-fallback
