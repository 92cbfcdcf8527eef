#!/bin/sh
# usage: check.sh [EMULATOR...]
#
# Runs each sample in samples/ of the current build folder, and checks what it prints.
set -eu
fashion=$(dirname "$0")/fashion
model=$fashion/fashion.yaml
pictures=$fashion/pictures
emulator=$*
status=0

# expect PATTERN SAMPLE ARGUMENT...: the pattern is for all its lines, with a | between them.
expect() {
    pattern=$1 sample=samples/$2
    shift 2
    echo "  RUN      $sample"
    # shellcheck disable=SC2086 # the emulator is a command with its options
    output=$($emulator "./$sample" "$@") || output="failed with status $?"
    output=$(printf %s "$output" | tr '\n' '|')
    # shellcheck disable=SC2254 # it is meant as a pattern
    case $output in
    $pattern) ;;
    *)
        echo "FAILED: $sample printed '$output', and not '$pattern'" >&2
        status=1
        ;;
    esac
}

set -- "$pictures/bag.png" "$pictures/dress.png" "$pictures/sneaker.png"
expect '??????  Bag (8)|*' classify "$model" "$1"
expect '2 4 6 8|4 8 12 16|8 16 24 32' buffers
expect 'Dress' camera "$model" "$2"
expect 'class 7' memory "$model" "$fashion/fashion.safetensors" "$3"
expect 'Bag|Dress|Sneaker' extents "$model" "$@"
expect '3|5|4|6' custom
expect '1|3|6|10|30|60' state
expect 'Bag|Dress|Sneaker' threads "$model" "$@"
expect '?INFO? the cpu has * thread*|?INFO? * bytes of weights *' log "$model"

# A detector with one fixed box, on an input of half the picture's height and width.
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cat >"$scratch/detector.yaml" <<'END'
format: 1
inputs: {x: {shape: [1, 1, 14, 14], image: {}}}
constants: {box: {shape: [1, 1, 1, 5], value: [1, 2, 10, 12, 0.75]}}
nodes:
  - {name: level, op: global_avg_pool}
  - {name: none, op: mul, in: [level, {value: 0}]}
  - {name: found, op: add, in: [none, box]}
outputs: {found: {labels: [bag], boxes: {decode: corners, units: pixels}}}
END
expect '0.75 bag from 2,4 to 20,24' detect "$scratch/detector.yaml" "$1" "$scratch/drawn.png"
if [ ! -s "$scratch/drawn.png" ]; then
    echo "FAILED: samples/detect drew nothing" >&2
    status=1
fi

# A language model whose next token is the sum of all so far, modulo 11.
cat >"$scratch/sums.yaml" <<'END'
format: 1
inputs: {ids: {shape: [1, tokens], type: i64, defaults: {tokens: 1}}}
state: {past: {shape: [1, held], type: i64, next: all}}
nodes:
  - {name: all, op: concat, in: [past, ids], axis: 1}
  - {name: sum, op: reduce_sum}
  - {name: next, op: mod, in: [sum, {value: 11}]}
  - {name: words, op: range, limit: 11}
  - {op: equal, in: [words, next]}
  - {name: logits, op: cast, to: f32}
outputs: [logits]
END
expect '3 6 1' decode "$scratch/sums.yaml" 3 0 1 2
expect '3 6 1 2 4' decode "$scratch/sums.yaml" 9 8 1 2

if [ -e samples/cplusplus ]; then
    expect 'Bag' cplusplus "$model" "$1"
else
    echo "SKIPPED: samples/cplusplus needs a C++ compiler"
fi
exit $status
