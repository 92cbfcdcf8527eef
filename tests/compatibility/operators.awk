# Reads the reference of operators, and prints what a graph may say to each: an operand by its
# place (2:weight) or its key, an attribute, each of its words (pad:same), its default (stride=1).

BEGIN { FS = " *[|] *" }
/^## / { op = substr($0, 4); place = 0; print op, "op" }
/^[|] [A-Z]/ { table = $2 }
op && /^[|] `/ {
    split($2, name, "`")
    if (table == "Operand") {
        print op, ($2 ~ /key of its own/ ? "" : ++place ":") name[2]
    } else if (table == "Attribute") {
        print op, name[2]
        count = split($3, words, "`")
        for (i = 2; i < count; i += 2)
            print op, name[2] ":" words[i]
        if ($4 ~ /^`/ && gsub(/[` ]/, "", $4))
            print op, name[2] "=" $4
    }
}
