# shellcheck shell=sh
# What the tests that are scripts share. A script goes on after a failure, and ends with `finish`.

export LC_ALL=C
status=0

fail() {
    echo "FAILED: $*" >&2
    status=1
}

finish() {
    exit $status
}

# expect_none COMPLAINT LINES
expect_none() {
    [ -z "$2" ] || fail "$1:
$2"
}

# missing_from PRESENT WANTED: the lines that the second text has and the first lacks.
missing_from() {
    printf '%s\n\f\n%s\n' "$1" "$2" |
        awk '$0 == "\f" { wanted = 1; next } !seen[$0]++ && wanted && NF'
}

# library_names FILE...: the words that start with acl_.
library_names() {
    grep -h -o -w 'acl_[a-z0-9_]*[a-z0-9]' "$@"
}
