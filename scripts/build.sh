# shellcheck shell=sh
# Configures and makes builds, for bootstrap and the scripts of .ci/.
# The script that sources this sets $root, the top of the tree. JOBS limits the parallel jobs.

: "${root:?}"
jobs=${JOBS:-$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)}

# shellcheck disable=SC2034 # for the script that sources this
build_packages="opencl-c-headers gcc libc6-dev make autoconf automake libtool pkg-config
    libyaml-dev libjansson-dev libjpeg-dev libpng-dev libstb-dev"

generate_configure() {
    [ ! -x "$root/configure" ] || [ ! -f "$root/Makefile.in" ] || return 0
    echo "Generating configure"
    log=$(autoreconf --install "$root" 2>&1) || { echo "$log" >&2 && exit 1; }
}

# configure_in FOLDER [OPTION...]: configures a build there, unless it has those options already.
configure_in() (
    folder=$1
    shift
    generate_configure
    mkdir -p "$folder"
    cd "$folder" || exit
    if [ -f Makefile ]; then
        [ "$(cat options.txt 2>/dev/null)" != "$*" ] || exit 0
        make clean >/dev/null 2>&1 || true
        rm Makefile
    fi
    echo "Configuring ${folder#"$root"/}"
    "$root/configure" --quiet "$@" || exit
    echo "$*" >options.txt
)

# make_in FOLDER [TARGET...]
make_in() {
    make --silent --no-print-directory -j"$jobs" -C "$@"
}
