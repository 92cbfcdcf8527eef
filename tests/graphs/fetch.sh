#!/bin/sh
# Tests graphs/fetch against a hub that is a folder.
set -eu
fetch=$(cd "$(dirname "$0")/../.." && pwd)/graphs/fetch
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
hub=$scratch/hub/owner/model/resolve/main
export HF_ENDPOINT="file://$scratch/hub"
mkdir -p "$hub/sub" "$scratch/graphs"
cd "$scratch/graphs"

printf '\002\000\000\000\000\000\000\000{}' >"$hub/sub/model.safetensors"
echo '<html>Please log in</html>' >"$hub/page.safetensors"
printf '%s' '{"id2label":{"1":"5\" nail, spike","0":"cat: {wild}"},"other":{"2":"x"}}' >"$hub/config.json"
echo '{"id2label": {"0": "cat", "2": "dog"}}' >"$hub/gap.json"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# fetching LINE: runs graphs/fetch on a graph that holds the line.
fetching() {
    echo "$1" >net.yaml
    "$fetch" net.yaml 2>../said
}

# refuses LINE MESSAGE: it exits 1, says why and leaves no file behind.
refuses() {
    status=0
    fetching "$1" || status=$?
    [ $status -eq 1 ] || fail "'$1' ends with status $status"
    grep -q "$2" ../said || fail "'$1' does not say '$2'"
    [ "$(ls)" = net.yaml ] || fail "'$1' leaves files behind"
}

refuses "format: 1" "has no line"
refuses "# fetch: w.safetensors from model" "expected"
refuses "# fetch: ../w.safetensors from owner/model/sub/model.safetensors" "plain file name"
refuses "# fetch: w.safetensors from owner/model/absent.safetensors" "could not download"
refuses "# fetch: w.safetensors from owner/model/page.safetensors" "not a safetensors file"
refuses "# fetch: names.txt from owner/model/gap.json" "no id2label"
refuses "# fetch: tokenizer.json from owner/model/page.safetensors" "not JSON"

fetching "# fetch: names.txt from owner/model/config.json"
printf 'cat: {wild}\n5" nail\n' | cmp - names.txt || fail "the class names are wrong"

fetching "# fetch: w.safetensors from owner/model/sub/model.safetensors"
cmp w.safetensors "$hub/sub/model.safetensors" || fail "the weights are wrong"

echo '{"weight_map": {"a": "model.safetensors", "b":"2.safetensors"}}' >"$hub/sub/all.index.json"
cp w.safetensors "$hub/sub/2.safetensors"
fetching "# fetch: big.safetensors.index.json from owner/model/sub/all.index.json"
for shard in big-model.safetensors big-2.safetensors; do
    grep -q "\"$shard\"" big.safetensors.index.json || fail "the index does not list $shard"
    cmp $shard w.safetensors || fail "$shard is wrong"
done
echo '{"weight_map": {"a": "/../../2.safetensors"}}' >"$hub/sub/all.index.json"
fetching "# fetch: bad.json from owner/model/sub/all.index.json" || true
grep -q "plain file name" ../said || fail "a shard may lie outside the folder"

echo mine >w.safetensors
fetching "# fetch: w.safetensors from owner/model/sub/model.safetensors"
[ "$(cat w.safetensors)" = mine ] || fail "a file that was there is overwritten"
echo "graphs/fetch passes its tests"
