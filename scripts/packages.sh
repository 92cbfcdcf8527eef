# shellcheck shell=sh
# Installs Debian and Ubuntu packages, for bootstrap and the scripts of .ci/.
# The script that sources this sets $root, the top of the tree.

: "${root:?}"

has_apt() {
    command -v apt-get >/dev/null && command -v dpkg-query >/dev/null
}

is_installed() {
    dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# install_packages PACKAGE...: installs those that are missing. Without apt, lists them all.
install_packages() (
    if ! has_apt; then
        echo "This system has no apt. It needs its own versions of these Debian packages:" >&2
        echo "    $*" >&2
        exit 0
    fi

    for package; do
        shift
        is_installed "$package" || set -- "$@" "$package"
    done
    [ $# -gt 0 ] || exit 0

    if [ "$(id -u)" -ne 0 ] && ! command -v sudo >/dev/null; then
        echo "error: packages are missing, and there is no sudo. Run this as root, then try again:" >&2
        echo "    apt-get install $*" >&2
        exit 1
    fi
    echo "Installing missing packages: $*" >&2
    exec 9<"$root/bootstrap" && flock 9 # apt fails, rather than waits, beside another
    as_root apt-get -qq update || echo "warning: the package lists could not all be updated" >&2
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "$@" >/dev/null
)
