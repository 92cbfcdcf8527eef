# shellcheck shell=sh
# Outside checks of the tools, and the pictures they use, where those lie beside the checkout.
# ACL_SHARED names another place for them.
. .ci/common.sh

shared=${ACL_SHARED:-$root/../shared}
[ -d "$shared/acceptance" ] || skip "there is no $shared/acceptance"
install_packages curl ca-certificates
use_pocl
use_tools
use_python
status=0

for check in validation.py images.py conformance.py checkpoint.py corners.py models.py \
    "checkpoint.py --backend opencl" "corners.py --backend opencl" "models.py --backend opencl"; do
    echo "$check"
    # shellcheck disable=SC2086 # a script and its options
    python "$shared/acceptance/"$check || status=1
done

# sees_macaw COMMAND...: ResNet-18 names the parrot with no node on the reference back end.
sees_macaw() {
    "$@" --no-fallback --top 1 graphs/resnet18.yaml "$shared/data/photos/parrot.jpg" | grep macaw
}

graphs/fetch resnet18
echo "ResNet-18"
sees_macaw acl-run || status=1
.ci/cross-configure aarch64 build-aarch64
make_in build-aarch64
for cpu in cortex-a53 cortex-a76; do
    echo "ResNet-18 on $cpu"
    sees_macaw env QEMU_CPU=$cpu build-aarch64/emulate build-aarch64/tools/acl-run || status=1
done

# top_classes MODEL: one line for each photograph.
top_classes() {
    acl-run --no-fallback --json --top 1 "$1" "$shared/data/photos" | grep -o '"index": *[0-9]*'
}

echo "ResNet-18 keeps its top classes in int8"
acl-quantize graphs/resnet18.yaml "$shared/data/photos" -o build/resnet18-int8.yaml
top_classes graphs/resnet18.yaml >build/classes.txt
top_classes build/resnet18-int8.yaml | diff build/classes.txt - || status=1

# saves_the_same COMMAND...: $model gives the bytes that it gave on the reference.
saves_the_same() {
    "$@" --no-fallback "$model" "$picture" --save build/tuned.safetensors >/dev/null &&
        cmp build/reference.safetensors build/tuned.safetensors
}

.ci/cross-configure armv7 build-armv7
make_in build-armv7
picture=$shared/data/photos/grace_hopper.png
for model in "$shared"/data/models/*mobilenet_v2_1.0_224*.tflite; do
    echo "$(basename "$model") gives the same bytes everywhere"
    acl-run --backend reference "$model" "$picture" --save build/reference.safetensors >/dev/null
    for flags in "--backend cpu" "--backend cpu --isa portable" "--backend opencl"; do
        # shellcheck disable=SC2086 # options
        saves_the_same acl-run $flags || status=1
    done
    for cpu in cortex-a53 cortex-a76 max; do
        saves_the_same env QEMU_CPU=$cpu build-aarch64/emulate build-aarch64/tools/acl-run ||
            status=1
    done
    saves_the_same build-armv7/emulate build-armv7/tools/acl-run || status=1
done
exit $status
