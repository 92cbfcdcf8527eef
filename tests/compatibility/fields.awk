# Reads JSON, and prints `tool`, and the path of each field: outputs.NAME.classes.index.

{
    rest = $0
    while (match(rest, /"([^"\\]|\\.)*"( *:)?|[{}]/)) {
        token = substr(rest, RSTART, RLENGTH)
        rest = substr(rest, RSTART + RLENGTH)
        if (token == "{") {
            depth++
        } else if (token == "}") {
            depth--
        } else if (sub(/" *:$/, "", token)) {
            is_name = depth == 2 && paths[1] ~ /^(in|out)puts$/ && tool != "acl-check"
            paths[depth] = (depth > 1 ? paths[depth - 1] "." : "") \
                (is_name ? "NAME" : substr(token, 2))
            print tool, paths[depth]
        }
    }
}
