#!/bin/sh
# Writes the binary files that go with model.yaml into the current folder.
set -eu

# tensor NAME SHAPE NUMBER...: adds to the header, and to the data as little-endian f32.
header='' data='' size=0
tensor() {
    header="$header${header:+,}\"$1\":{\"dtype\":\"F32\",\"shape\":[$2],"
    shift 2
    header="$header\"data_offsets\":[$size,$((size + 4 * $#))]}"
    size=$((size + 4 * $#))
    for number; do
        case $number in
        -1) data=$data'\0\0\0200\0277' ;;
        0) data=$data'\0\0\0\0' ;;
        0.5) data=$data'\0\0\0\077' ;;
        1) data=$data'\0\0\0200\077' ;;
        2) data=$data'\0\0\0\0100' ;;
        3) data=$data'\0\0\0100\0100' ;;
        esac
    done
}

tensor stem.conv.weight 2,1,2,2 1 1 1 1 1 0 0 -1
tensor stem.conv.bias 2 0 1
tensor stem.bn.weight 2 1 2
tensor stem.bn.bias 2 0 1
tensor stem.bn.running_mean 2 0 -1
tensor stem.bn.running_var 2 3 0
tensor fc.weight 3,2 1 0 0 1 1 -1
tensor rows.scales 2 0.5 2
printf '\0\4\0\0\0\0\0\0%-1024s%b' "{$header}" "$data" >model.safetensors

printf 'P5 4 2 255\n\1\2\3\4\5\6\7\10' >picture.pgm
