# shellcheck shell=sh
# The release tarball is complete. From it and from a clone of HEAD alike, what is installed outside
# the tree runs the sample: the tools, programs in C and C++, and the Python package.
#
# Each build has the options of build/, and lies one folder below its sources as that does. So where
# ccache is on PATH, the library is not compiled again.
. .ci/common.sh

install_build_packages
install_packages libacl1-dev cmake g++ groff-base
use_python
bootstrap build
options=$(build/config.status --config)
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT

echo "Files that the tarball lacks"
alone_in build make_in build dist
mv build/aclengine-*.tar.gz "$scratch"
tarball=$(echo "$scratch"/aclengine-*.tar.gz)
tar -tzf "$tarball" | cut -d/ -f2- | sort >"$scratch/distributed"
if sources ':!.ci' ':!.gitignore' | comm -23 - "$scratch/distributed" | grep .; then
    fail "add the files above to their folder's module.am"
fi

cd "$scratch" || exit
export CCACHE_BASEDIR="$scratch" CCACHE_NOHASHDIR=1 ACLENGINE_CONFIGURE="$options"
unset ACLENGINE_LIBRARY PYTHONPATH
eval "set -- $options"

# classifies COMMAND...: given the sample of the tree $tree, it says Sneaker first.
classifies() {
    "$@" "$tree/samples/fashion/fashion.yaml" "$tree/samples/fashion/pictures/sneaker.png" >said
    grep -m 1 -E '[01]\.[0-9]{4} ' said | grep Sneaker
}

# by_pkg_config PKG_CONFIG_OPTIONS [CC_OPTION...]: builds the sample that way, and runs it.
by_pkg_config() {
    # shellcheck disable=SC2086 # a list of words
    flags=$(PKG_CONFIG_PATH="$prefix/lib/pkgconfig" pkg-config $1 aclengine)
    shift
    echo "cc classify.c $flags $*"
    # shellcheck disable=SC2086
    cc -std=c11 -Wall -Wextra -Wpedantic -Werror "$tree/samples/classify.c" -o classify $flags "$@"
    classifies env LD_LIBRARY_PATH="$prefix/lib" ./classify
}

# by_cmake PREFIX
by_cmake() {
    echo "CMake, in C and C++"
    rm -rf consumer
    cmake -S "$tree/packaging/consumer" -B consumer -DCMAKE_PREFIX_PATH="$1" >/dev/null
    make_in consumer >/dev/null
    classifies consumer/classify-c
    classifies consumer/classify-c++
}

# by_pip REQUIREMENT
by_pip() {
    echo "pip install $1"
    rm -rf site
    python -m pip --quiet install --no-index --no-deps --no-build-isolation --target site "$1"
    [ -f site/aclengine/py.typed ] || fail "the package is not marked as typed"
    [ -f site/aclengine/libaclengine.so ] || fail "the package has no library of its own"
    classifies env PYTHONPATH=site python -c 'import aclengine, sys
for best in aclengine.Model(sys.argv[1]).executor().classify(sys.argv[2]):
    print(f"{best.score:.4f} {best.label}")'
}

# use_installation: of the tree $tree in $prefix.
use_installation() {
    classifies "$prefix/bin/acl-run"
    "$prefix/bin/acl-check" "$tree/samples/fashion/fashion.yaml" >/dev/null
    for tool in "$prefix"/bin/*; do
        "$tool" --help=man | cmp - "$prefix/share/man/man1/${tool##*/}.1"
        bash -c '. "$1/$2" && complete -p "$2"' - \
            "$prefix/share/bash-completion/completions" "${tool##*/}" >/dev/null
    done
    if groff -man -ww -z "$prefix"/share/man/man1/*.1 2>&1 | grep .; then
        fail "the man pages have the faults above"
    fi
    by_pkg_config "--cflags --libs"
}

# symbols NM_ARGUMENT...: the global symbols that a library defines.
symbols() {
    nm --defined-only --extern-only "$@" | awk 'NF == 3 { sub(/@.*/, "", $3); print $3 }' | sort -u
}

# These are the steps of `make distcheck`, whose own build lies too deep to share the cache.
echo "--- From the tarball: read-only, and without OpenCL"
tree=$scratch/release prefix=$scratch/from-release
mkdir -p "$tree/build"
tar -xzf "$tarball" -C "$tree" --strip-components=1
chmod -R a-w "$tree"
chmod u+w "$tree/build"
(cd "$tree/build" && ../configure "$@" --quiet --prefix="$prefix" --with-criterion --disable-opencl)
make_in "$tree/build"

# The check stage has run all the suites; only those that know of devices can fare otherwise here.
suites=$(grep -r -l -i -E 'opencl|device' "$tree/tests" --include='*.c' |
    xargs sed -n -E 's/^Test\(([a-z0-9_]+),.*/\1/p' | sort -u | paste -s -d '|')
[ -n "$suites" ] || fail "no suite was found"
(
    unset ACL_TEST_NEEDS_OPENCL
    export CRITERION_TEST_PATTERN="@($suites)/*"
    make_in "$tree/build" check check_PROGRAMS=tests/unit
)
make_in "$tree/build" install >/dev/null
make_in "$tree/build" installcheck
use_installation
by_cmake "$prefix"

make_in "$tree/build" uninstall >/dev/null
make_in "$tree/build" distuninstallcheck distuninstallcheck_dir="$prefix"
make_in "$tree/build" install DESTDIR="$scratch/staged" >/dev/null
make_in "$tree/build" distuninstallcheck distuninstallcheck_dir="$prefix"
make_in "$tree/build" uninstall DESTDIR="$scratch/staged" >/dev/null
make_in "$tree/build" distuninstallcheck distuninstallcheck_dir="$scratch/staged"
make_in "$tree/build" dist
rm "$tree"/build/aclengine-*.tar.gz
make_in "$tree/build" distcleancheck >/dev/null

wheel() {
    python -m pip --quiet wheel --no-index --no-deps --no-build-isolation --no-cache-dir "$tarball"
}
(export PKG_CONFIG_LIBDIR=/nonexistent PKG_CONFIG_PATH='' && ! wheel) >said 2>&1
grep 'apt-get install libyaml-dev libjansson-dev libpng-dev$' said ||
    fail "pip does not say what is missing"
wheel
by_pip "$(echo aclengine-*-py3-none-linux_*.whl)"

echo "--- From a clone"
tree=$scratch/clone prefix=$scratch/from-clone
git clone --quiet "$root" "$tree"
by_pip "git+file://$tree"
"$tree/bootstrap" build "$@" --prefix="$prefix"
make_in "$tree/build" install >/dev/null
use_installation
by_pkg_config "--cflags --libs" -include sys/acl.h -Wl,--no-as-needed -lacl
by_pkg_config "--cflags --libs --static" -static -include sys/acl.h -Wl,--undefined=acl_free -lacl

echo "The installation, moved"
mv "$prefix" usr
by_cmake "$scratch/usr"

# The static library cannot hide its internals, so they too must keep clear of other libraries.
symbols usr/lib/libaclengine.a >archived
if symbols --dynamic "$(gcc -print-file-name=libacl.so)" | comm -12 - archived | grep .; then
    fail "POSIX's libacl defines the symbols above too; rename them"
fi

strip -o stripped.so usr/lib/libaclengine.so
echo "The static library alone"
rm usr/lib/libaclengine.so*
by_cmake "$scratch/usr"

size=$(wc -c <stripped.so)
echo "$size bytes when stripped"
[ "$size" -lt 4000000 ] || fail "the stripped shared library must be under 4 MB"
readelf --debug-dump=frames stripped.so >frames
[ "$(grep -c FDE frames)" -gt 1000 ] || fail "the shared library lacks its unwind tables"

echo "--- The smallest library, for aarch64"
"$root/.ci/cross-configure" aarch64 "$root/build-small" --enable-shared --disable-opencl \
    --disable-importers
make_in "$root/build-small" libaclengine.la
aarch64-linux-gnu-strip -o stripped.so "$root/build-small/.libs/libaclengine.so"
size=$(wc -c <stripped.so)
echo "$size bytes when stripped"
[ "$size" -lt 1200000 ] || fail "without OpenCL and the importers, it must be under 1.2 MB"
