# Reads lines of FILE:#include NAME, and prints those that run the wrong way, with the rule.

BEGIN {
    count = split("base graph backend ops formats passes runtime vision api", layers)
    for (i = 1; i <= count; i++)
        height[layers[i]] = i
}

function broken_rule(file, name,    from, to) {
    split(file, from, "/")
    split(name, to, "/")
    if (name ~ /(^|\/)\.\.?\// || to[1] == "engine")
        return "a header is named from engine/, or else from the top of the tree"
    if (!(to[1] in height) && to[1] !~ /^(backends|tools|samples|tests)$/)
        return "" # the system's, or the public header
    if (to[1] ~ /^(samples|tests)$/)
        return "nothing is built on the samples or the tests"

    if (from[1] == "samples")
        return "the samples use the public header alone"
    if (from[1] == "tools" && from[2] ~ /^(run|check|common|python)$/)
        return to[1] == "base" || (to[1] == "tools" && (to[2] == from[2] || to[2] == "common")) ? \
            "" : "tools/" from[2] " uses the public header, engine/base and tools/common alone"
    if (from[1] == "tools")
        return ""

    if (to[1] == "tools")
        return "the library knows nothing of the tools"
    if (from[1] == "backends" && to[1] == "backends")
        return to[2] == from[2] ? "" : "a back end knows no other"
    if (from[1] == "backends")
        return height[to[1]] <= height["ops"] ? "" : "a back end includes ops/, backend/, graph/ and base/"
    if (to[1] == "backends")
        return from[2] == "api" && to[3] == to[2] ".h" ? "" : \
            "only engine/api knows the back ends, and only by backends/NAME/NAME.h"
    return from[2] in height && height[to[1]] <= height[from[2]] ? "" : \
        "a folder of engine/ includes only those below it"
}

{
    file = name = $0
    sub(/:.*/, "", file)
    sub(/^[^"<]*["<]/, "", name)
    sub(/[">].*/, "", name)
    rule = broken_rule(file, name)
    if (rule)
        print file " includes " name ", but " rule
}
