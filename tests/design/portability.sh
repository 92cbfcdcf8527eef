#!/bin/sh
# Only engine/base/os uses what is particular to Linux, so a port changes that folder alone.
set -eu
cd "$(dirname "$0")/../.."
. tests/support/checks.sh

headers='<(linux|asm)/|<(malloc|features|sys/(auxv|syscall|prctl|inotify|eventfd|epoll|xattr))\.h>'
paths='"/(proc|sys)[/"]|ld\.so\.cache'
names='O_TMPFILE|O_PATH|F_[GS]ETLEASE|F_SETSIG|F_[GS]ETPIPE_SZ|AT_HWCAP2?|MADV_[A-Z]+|MAP_POPULATE'
names="$names|MAP_HUGETLB|CPU_(SET|ISSET|ZERO|COUNT)|cpu_set_t|sched_[gs]etaffinity|sched_getcpu"
names="$names|getauxval|(arch_)?prctl|syscall|SYS_[a-z_]+|FUTEX_[A-Z_]+|environ|secure_getenv"
names="$names|memfd_create|mremap|statx|renameat2|sendfile|malloc_trim|pthread_[a-z]+_np"
names="$names|program_invocation_[a-z_]+|st_[acm]tim|CLOCK_[A-Z]+_COARSE|__linux__|__GLIBC__"
linux="$headers|$paths|(^|[^A-Za-z0-9_])($names)([^A-Za-z0-9_]|\$)"

echo "  RUN      tests/design/portability"
expect_none "these are particular to Linux, and belong in engine/base/os" \
    "$(grep -r -n -E --include='*.[ch]' "$linux" engine backends tools |
        grep -v '^engine/base/os/')"

# The pattern catches what it is for.
while read -r line; do
    echo "$line" | grep -q -E "$linux" || fail "this would be allowed anywhere: $line"
done <<'END'
#include <linux/futex.h>
#include <sys/auxv.h>
fopen("/proc/self/status", "re");
fopen("/sys/fs/cgroup/cpu.max", "re");
open(folder, O_WRONLY | O_TMPFILE, 0666);
madvise(start, size, MADV_HUGEPAGE);
sched_setaffinity(0, size, set);
char **entry = environ
END
finish
