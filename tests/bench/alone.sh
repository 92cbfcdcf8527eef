#!/bin/sh
# usage: alone.sh BUILD GRAPHS [OPTION...]
#
# Times this engine alone on eight networks, and prints a table to send in. `make bench` calls it.
# The options go on to acl-run. THREADS lists the thread counts; by default 1 and all.
set -eu
build=$1 graphs=$2
shift 2

# field NAME: the number after the first "NAME": in $report.
field() {
    printf '%s\n' "$report" | grep -o "\"$1\": *[0-9.e+-]*" | sed -n '1s/.*: *//p'
}

# measure [OPTION...]: times $network on $threads threads.
measure() {
    "$build/tools/acl-run" "$graphs/$network.yaml" --random-weights --backend cpu \
        --threads "$threads" --bench 20 --profile --json "$@"
}

ceiling=$("${build}/tests/bench/ceiling") || ceiling=0
"$build/tools/acl-run" --version
uname -m
lscpu 2>/dev/null | sed -n 's/^ *Model name: *//p' || true
echo "FMA ceiling of one core: $ceiling GFLOP/s"
echo
echo '| Network | Threads | ms | GFLOP/s | Of the ceiling | First result, ms | Peak memory, MB |'
echo '|---|---|---|---|---|---|---|'
for network in resnet18 resnet50 mobilenet_v2 mobilenet_v3_large efficientnet_b0 squeezenet1_1 \
    shufflenet_v2 vit_small; do
    for threads in ${THREADS:-$(printf '1\n%s\n' "$(nproc)" | uniq)}; do
        # Warnings, such as of absent labels, would break up the table.
        report=$(measure "$@" 2>/dev/null) || measure "$@"
        printf '%s\n' "$report" | grep -o '"multiply_adds": *[0-9]*' | LC_ALL=C awk -F: \
            -v network="$network" -v threads="$threads" -v ceiling="$ceiling" \
            -v ms="$(field median)" -v load="$(field load_ms)" -v first="$(field first_run_ms)" \
            -v peak="$(field peak_resident_bytes)" '
            { rate += 2 * $2 / ms / 1e6 }
            END {
                share = ceiling > 0 ? sprintf("%.0f%%", 100 * rate / ceiling / threads) : "-"
                printf "| %s | %d | %.2f | %.1f | %s | %.0f | %.0f |\n", network, threads, ms, rate,
                    share, load + first, peak / 1e6
            }'
    done
done
