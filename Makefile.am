# The one Makefile. Each folder adds its files to these lists in its own module.am.

ACLOCAL_AMFLAGS = -I build-aux/m4

AM_CPPFLAGS = -I$(top_srcdir)/engine -I$(top_srcdir)/engine/include -I$(top_srcdir) \
	-D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 $(YAML_CFLAGS) $(JANSSON_CFLAGS) $(STB_CFLAGS)

# No contraction: a fused multiply-add rounds differently, so it happens only where it is written.
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden -ffp-contract=off $(SMALL_CFLAGS) $(WARNING_CFLAGS)

# What takes little of the time is compiled for size. Every aarch64 core has NEON, so there the
# portable micro-kernels run only on request.
cold_folders = engine/formats/onnx engine/formats/tflite engine/formats/yaml backends/opencl
if HOST_AARCH64
cold_folders += backends/cpu/arch/portable
endif
$(cold_folders:%=%/%.lo): CFLAGS += $(COLD_CFLAGS)

# Compile each file once. The static library is made of the shared library's objects.
AM_LIBTOOLFLAGS = --tag=disable-static

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
BUILT_SOURCES =
CLEANFILES =
dist_doc_DATA = CHANGELOG.md LICENSE README.md
EXTRA_DIST = bootstrap scripts/build.sh scripts/packages.sh \
	.clang-format .clang-tidy .shellcheckrc pyproject.toml

# The whole engine with its internals visible, for the tests and the tools.
noinst_LTLIBRARIES = libengine.la
libengine_la_SOURCES =
libengine_la_LIBADD = $(YAML_LIBS) $(JANSSON_LIBS) -lm

# The installed library, which exports only what aclengine.h marks ACL_API.
lib_LTLIBRARIES = libaclengine.la
libaclengine_la_SOURCES =
libaclengine_la_LIBADD = libengine.la
libaclengine_la_LDFLAGS = -version-info 0:0:0 -no-undefined $(SMALL_LDFLAGS)
libaclengine_la_LIBTOOLFLAGS =
include_HEADERS = engine/include/aclengine.h
pkgconfig_DATA = aclengine.pc

include engine/base/module.am
include engine/graph/module.am
include engine/backend/module.am
include engine/ops/module.am
include engine/vision/module.am
include engine/formats/module.am
include engine/passes/module.am
include engine/runtime/module.am
include engine/api/module.am
include backends/reference/module.am
include backends/cpu/module.am
include backends/opencl/module.am
include tools/module.am
include samples/module.am
include graphs/module.am
include docs/module.am
include packaging/module.am
include tools/python/module.am
include tests/module.am
