# shellcheck shell=sh
# The release tarball is complete, and a program outside the tree can use what it installs.
. .ci/common.sh

install_build_packages
install_packages libacl1-dev
./bootstrap build
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

echo "make distcheck, without OpenCL"
make_in build distcheck DISTCHECK_CONFIGURE_FLAGS="--quiet --with-criterion --disable-opencl CFLAGS=-O1"

echo "Files that the tarball lacks"
tar -tzf build/aclengine-*.tar.gz | cut -d/ -f2- | sort >"$scratch/distributed"
rm build/aclengine-*.tar.gz
if sources ':!.ci' ':!.gitignore' | comm -23 - "$scratch/distributed" | grep .; then
    fail "add the files above to their folder's module.am"
fi

echo "The installed library"
make_in build install prefix="$scratch/usr" >/dev/null
cp samples/classify.c "$scratch"
cd "$scratch" || exit
export LD_LIBRARY_PATH="$scratch/usr/lib" PKG_CONFIG_PATH="$scratch/usr/lib/pkgconfig"

strip -o stripped.so usr/lib/libaclengine.so
size=$(wc -c <stripped.so)
echo "$size bytes when stripped"
[ "$size" -lt 2000000 ] || fail "the stripped shared library must be under 2 MB"

# symbols NM_ARGUMENT...: the global symbols that a library defines.
symbols() {
    nm --defined-only --extern-only "$@" | awk 'NF == 3 { sub(/@.*/, "", $3); print $3 }' | sort -u
}

symbols --dynamic usr/lib/libaclengine.so >exported
grep -o -w 'acl_[a-z0-9_]*' usr/include/aclengine.h | sort -u >declared
if comm -23 exported declared | grep .; then
    fail "the shared library exports the symbols above, which aclengine.h does not declare"
fi

# The static library cannot hide its internals, so they too must keep clear of other libraries.
symbols usr/lib/libaclengine.a >archived
if grep -v '^acl_' archived; then
    fail "the static library defines the symbols above; make them static or prefix them with acl_"
fi
if symbols --dynamic "$(gcc -print-file-name=libacl.so)" | comm -12 - archived | grep .; then
    fail "POSIX's libacl defines the symbols above too; rename them"
fi

# classify PKG_CONFIG_OPTIONS [CC_OPTION...]: builds the sample that way, and runs it.
classify() {
    # shellcheck disable=SC2086 # a list of words
    flags=$(pkg-config --define-variable=prefix="$scratch/usr" $1 aclengine)
    shift
    echo "cc classify.c $flags $*"
    # shellcheck disable=SC2086
    cc -std=c11 -Wall -Wextra -Wpedantic -Werror classify.c -o classify $flags "$@"
    ./classify "$root/samples/fashion/fashion.yaml" "$root/samples/fashion/pictures/sneaker.png" >said
    head -n 1 said | grep Sneaker
}

classify "--cflags --libs"
classify "--cflags --libs" -include sys/acl.h -Wl,--no-as-needed -lacl
classify "--cflags --libs --static" -static -include sys/acl.h -Wl,--undefined=acl_free -lacl
