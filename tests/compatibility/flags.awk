# Reads the completions of `tool`, and prints its flags, their letters and their words (--type:i8).

BEGIN { sub(/ /, "-", tool) }
/^    --.* [|] -/ { print tool, substr($3, 1, 2) }
/words='/ {
    flag = $1 ~ /^--/ ? $1 ":" : ""
    sub(/[)]/, "", flag)
    split($0, quoted, "'")
    count = split(quoted[2], words, " ")
    for (i = 1; i <= count; i++)
        print tool, flag words[i]
}
