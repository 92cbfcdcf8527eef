# shellcheck shell=sh
# What the scripts of .ci/ share. The script that sources this sets $root, the top of the tree.

: "${root:?}"
cache=${XDG_CACHE_HOME:-$HOME/.cache}/aclengine
jobs=${JOBS:-$(nproc)}

# shellcheck source=scripts/packages.sh
. "$root/scripts/packages.sh"

fail() {
    echo "error: $*" >&2
    exit 1
}

# compiler NAME: the command to compile with, through ccache where there is one.
compiler() {
    if command -v ccache >/dev/null; then echo "ccache $1"; else echo "$1"; fi
}

# configure_in FOLDER [OPTION...]: configures a build there, unless it has those options already.
configure_in() (
    folder=$1
    shift
    [ -x "$root/configure" ] || (cd "$root" && autoreconf --install)
    mkdir -p "$folder"
    cd "$folder" || exit
    [ -f Makefile ] && [ "$(cat options.txt 2>/dev/null)" = "$*" ] && exit 0
    [ ! -f Makefile ] || make -s clean >/dev/null
    "$root/configure" --quiet "$@"
    echo "$*" >options.txt
)

# make_in FOLDER [TARGET...]
make_in() {
    make --silent --no-print-directory -j"$jobs" -C "$@"
}

# use_python: puts first on PATH an environment that holds .ci/requirements.txt.
# ACL_CI_VENV names one of your own, which is used as it is.
use_python() {
    venv=${ACL_CI_VENV:-$cache/venv}
    if [ -z "${ACL_CI_VENV:-}" ] && ! cmp -s "$root/.ci/requirements.txt" "$venv/installed.txt"; then
        install_packages python3 python3-venv ca-certificates
        echo "Installing .ci/requirements.txt in $venv"
        python3 -m venv --clear "$venv"
        "$venv/bin/pip" install --quiet --no-compile -r "$root/.ci/requirements.txt"
        cp "$root/.ci/requirements.txt" "$venv/installed.txt"
    fi
    PATH=$venv/bin:$PATH
}

# use_native_build: brings build/ up to date and puts its tools first on PATH.
use_native_build() {
    "$root/bootstrap" build
    PATH=$root/build/tools:$PATH
}
