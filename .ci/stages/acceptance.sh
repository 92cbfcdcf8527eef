# shellcheck shell=sh
# Outside checks of the tools, and the pictures they use.
. .ci/common.sh

need_shared
install_packages curl ca-certificates
use_pocl
use_tools
use_python
export ACLENGINE_LIBRARY="$root/build/.libs/libaclengine.so" PYTHONPATH="$root/tools/python"
status=0

set -- validation.py images.py conformance.py checkpoint.py corners.py models.py defaults.py \
    "defaults.py --backend opencl" "reports.py -k dynamic" "reports.py -k dynamic --backend opencl" \
    onnx_suite.py "reports.py -k operators" "reports.py -k operators --backend opencl"
if for_release "the scenarios, whose models are downloaded"; then
    set -- "$@" scenarios.py "scenarios.py --backend opencl"
fi
if for_release "the acceptance checks on OpenCL"; then
    set -- "$@" "checkpoint.py --backend opencl" "corners.py --backend opencl" \
        "models.py --backend opencl" "onnx_suite.py --backend opencl"
fi
if for_release "nine tenths of the random motifs"; then
    set -- "$@" "motifs.py 0 2000 --import"
else
    set -- "$@" "motifs.py 0 200 --import"
fi
for check; do
    echo "$check"
    # shellcheck disable=SC2086 # a script and its options
    python "$shared/acceptance/"$check || status=1
done

echo "ResNet-18 names the parrot with no node on the reference back end"
graphs/fetch resnet18
acl-run --no-fallback --top 1 graphs/resnet18.yaml "$shared/data/photos/parrot.jpg" | grep macaw ||
    status=1

# top_classes MODEL: one line for each photograph.
top_classes() {
    acl-run --no-fallback --json --top 1 "$1" "$shared/data/photos" | grep -o '"index": *[0-9]*'
}

echo "ResNet-18 keeps its top classes in int8"
acl-quantize graphs/resnet18.yaml "$shared/data/photos" -o build/resnet18-int8.yaml
top_classes graphs/resnet18.yaml >build/classes.txt
top_classes build/resnet18-int8.yaml | diff build/classes.txt - || status=1
exit $status
