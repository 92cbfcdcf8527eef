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

for check in "validation.py -k core" "validation.py -k transpose_1xw" images.py checkpoint.py \
    "checkpoint.py --backend opencl"; do
    echo "$check"
    # shellcheck disable=SC2086 # a script and its options
    python "$shared/acceptance/"$check || status=1
done

# holds_unquantised PERCENT SCRIPT...: nothing is wrong, and apart from the quantised cases no more
# than that share is refused. The scripts' own verdicts count the quantised cases too.
holds_unquantised() {
    percent=$1 script=$2
    shift 2
    echo "$script $*"
    python "$shared/acceptance/$script" "$@" | awk -v percent="$percent" '
        /^refused: .*has no quantised operators/ { quantised++; next }
        { print }
        / passed, .* refused, .* wrong$/ { passed = $1; total = $3; refused = $5; wrong = $7 }
        END { exit !(passed > 0 && wrong == 0 &&
                     100 * (refused - quantised) <= percent * (total - quantised)) }'
}

holds_unquantised 1 conformance.py || status=1
holds_unquantised 0 corners.py || status=1
holds_unquantised 0 models.py -k onnx || status=1
holds_unquantised 0 corners.py --backend opencl || status=1
holds_unquantised 0 models.py -k onnx --backend opencl || status=1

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
exit $status
