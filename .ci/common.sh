# shellcheck shell=sh
# What the scripts of .ci/ share. The script that sources this sets $root, the top of the tree.

: "${root:?}"
cache=${XDG_CACHE_HOME:-$HOME/.cache}/aclengine

# Several stages build the same sources with the same flags, in different folders.
export PATH="/usr/lib/ccache:${PATH#/usr/lib/ccache:}" CCACHE_BASEDIR="$root" CCACHE_NOHASHDIR=1
# Libtool runs for every file, and takes twice as long under bash.
export CONFIG_SHELL=/bin/sh

. "$root/scripts/packages.sh"
. "$root/scripts/build.sh"

fail() {
    echo "error: $*" >&2
    exit 1
}

# skip REASON: ends a stage, which .ci/run then reports as skipped.
skip() {
    echo "SKIPPED: $*" >&2
    exit 77
}

# for_release WHAT: true under .ci/run --release. Otherwise it notes that WHAT is left out.
for_release() {
    [ -z "${ACL_CI_RELEASE:-}" ] || return 0
    echo "$*" >>"${ACL_CI_LEFT_OUT:-/dev/stderr}"
    return 1
}

# install_build_packages: what a build with its tests needs.
install_build_packages() {
    # shellcheck disable=SC2086 # a list of words
    install_packages $build_packages libcriterion-dev git
}

# need_shared: skips the stage unless the outside checks and their data lie beside the checkout, or
# where ACL_SHARED says.
need_shared() {
    # shellcheck disable=SC2034 # for the stage
    shared=${ACL_SHARED:-$root/../shared}
    [ -d "$shared/acceptance" ] || skip "there is no $shared/acceptance"
}

# use_pocl: an OpenCL device, without which the tests that need one fail instead of being skipped.
use_pocl() {
    install_packages ocl-icd-libopencl1 pocl-opencl-icd
    export ACL_TEST_NEEDS_OPENCL=1
    # PoCL has a cache of its own, and compiles each kernel twice to fill ours.
    export ACL_CACHE_DIR=
    # Small cases spend nearly all their time in its optimiser.
    [ -n "${ACL_CI_RELEASE:-}" ] ||
        export POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable POCL_WORK_GROUP_SPECIALIZATION=0
}

# sources PATTERN...: the project's files that match, committed or not.
sources() {
    git -C "$root" ls-files --cached --others --exclude-standard -- "$@" | sort -u |
        while read -r file; do
            [ ! -f "$root/$file" ] || echo "$file"
        done
}

# use_python: puts first on PATH an environment that holds .ci/requirements.txt.
# ACL_CI_VENV names an environment of your own, which is used as it is.
use_python() {
    venv=${ACL_CI_VENV:-$cache/venv}
    [ -n "${ACL_CI_VENV:-}" ] || install_requirements
    export PATH="$venv/bin:$PATH" PYTHONPYCACHEPREFIX="$cache/bytecode"
}

install_requirements() (
    requirements=$root/.ci/requirements.txt
    exec 8<"$requirements" && flock 8
    ! cmp -s "$requirements" "$venv/installed.txt" || exit 0
    install_packages python3 python3-venv ca-certificates
    echo "Installing .ci/requirements.txt in $venv"
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet uv==0.13.15
    "$venv/bin/uv" pip install --quiet --native-tls --python "$venv/bin/python" -r "$requirements"
    cp "$requirements" "$venv/installed.txt"
)

# alone_in FOLDER COMMAND...: runs it once no other stage is building there.
alone_in() (
    mkdir -p "$root/$1"
    exec 8<"$root/$1" && flock 8
    shift
    "$@" 8<&-
)

# bootstrap COMMAND: in build/, which most stages share.
bootstrap() {
    alone_in build "$root/bootstrap" "$1" --enable-werror --with-criterion CFLAGS=-O2
}

# make_for_tests FOLDER [TARGET...]: leaves the tools and the Criterion suites unoptimised, as they
# take longer to compile than to run.
make_for_tests() {
    make_in "$@" --eval 'tools/%.o tools/%.lo tests/%.o: CFLAGS += -O0' \
        --eval 'tests/cpu/%.o: CFLAGS += -O1'
}

# share_cases WHERE: the seeded tests run a quarter of their cases, but for a release.
share_cases() {
    for_release "three quarters of the random kernel cases and graphs, $1" ||
        export ACL_TEST_SHARE=25
}

# use_tools: brings build/ up to date and puts its tools first on PATH.
use_tools() {
    bootstrap build
    export PATH="$root/build/tools:$PATH"
}
