# make            the five programs, in build/ (STATIC=1 links the hook statically, which makes it start faster)
# make demo       count a real podman container and show its report (as root; installs what is missing)
# make check      the tests that need no root, in under a minute
# make test       lint and every test that needs no outside data or Kubernetes (as root; installs what is missing)
# make image      the Kubernetes image, as build/oci-perf-node.tar; it needs no registry
# make install    honours PREFIX and DESTDIR
# docs/development.md describes the other targets.

VERSION := $(file <VERSION)

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(DATADIR)/zsh/site-functions
# Engines do not look under /usr/local.
HOOKSDIR ?= $(if $(filter /usr/local,$(PREFIX)),/usr/share,$(DATADIR))/containers/oci/hooks.d

BUILD := build
CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
CFLAGS ?= -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2
LDFLAGS ?= -Wl,-z,relro,-z,now

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes \
	-Wmissing-prototypes -Wundef -Wvla -Wwrite-strings -Wcast-qual $(if $(WERROR),-Werror)
# Debian keeps libiberty's demangle.h in a directory of its own.
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I. -isystem $(BUILD)/generated -idirafter /usr/include/libiberty \
	-DVERSION='"$(VERSION)"' -DEMBEDDED='"$(BUILD)"'
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--gc-sections,--as-needed -o $@ $(filter %.o,$^) $(filter %.a,$^)

# Loading a shared library delays a container's start as much as opening its counters does. So by default the hook links
# its three libraries statically, if their archives are installed. STATIC=1 links libc statically too; STATIC=0, nothing.
ARCHIVES := libyajl_s.a libcap.a libseccomp.a
STATIC ?= $(if $(filter $(ARCHIVES),$(foreach archive,$(ARCHIVES),$(shell $(CC) -print-file-name=$(archive)))),0,libraries)
# RHEL 10 has no yajl. YAJL_SOURCE=DIRECTORY compiles it from its source, into each program.
YAJL := $(if $(YAJL_SOURCE),,-lyajl)
HOOK_LIBS := $(if $(filter 1,$(STATIC)),-static-pie) $(if $(filter 0,$(STATIC)),$(YAJL) -lcap -lseccomp,$(ARCHIVES:%=-l:%))
CLI_LIBS ?= $(YAJL) -lbpf -lseccomp -lm -pthread
SYMBOLIZER_LIBS ?= -ldw -lelf -liberty -lcap -lseccomp
NODE_LIBS ?= $(YAJL) -lcurl -lyaml -lmicrohttpd -lprotobuf-c -lm -pthread

sources = $(filter-out %.bpf.c,$(wildcard $(addsuffix /*.c,$(1))))
objects = $(patsubst %.c,$(BUILD)/%.o,$(call sources,$(1)))
LIBRARY_DIRS := base model oci cgroup pmu metrics config symbols plan counters analysis bpf source store engine run render \
	stacks query measure selftest
SOURCE_DIRS := $(LIBRARY_DIRS) nri hold hook cli node symbolizer cluster
PROTOBUF := $(BUILD)/generated/nri/api.pb-c
NRI_OBJECTS := $(call objects,nri) $(PROTOBUF).o
SKELETONS := $(patsubst bpf/%.bpf.c,$(BUILD)/generated/%.skel.h,$(wildcard bpf/*.bpf.c))
PROGRAMS := $(addprefix $(BUILD)/,oci-perf-hook oci-perf oci-perf-symbolizer oci-perf-node oci-perf-cluster)

.PHONY: all clean FORCE
.DELETE_ON_ERROR:

all: $(PROGRAMS)

$(BUILD)/%.o: %.c Makefile VERSION
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -ffunction-sections -fdata-sections -MMD -MP -c -o $@ $<

# The kernel's headers for this architecture are in a directory that clang does not search for the BPF target.
BPF_FLAGS = -target bpf -std=gnu11 -O2 -g -I. -idirafter /usr/include/$(shell cc -print-multiarch) \
	-fdebug-prefix-map=$(CURDIR)=. -Wall -Wextra $(if $(WERROR),-Werror)

$(BUILD)/shared_direct.bpf.o: bpf/shared.bpf.c
$(BUILD)/%.bpf.o: bpf/%.bpf.c $(wildcard */*_layout.h bpf/*.bpf.h) model/recorder_steps.h model/heap_runtime.h \
	cgroup/anon_peak.h cgroup/inner_totals.h
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c -o $@ $<

# clang-tidy cannot see that libbpf frees a skeleton, and would report leaks in it.
$(SKELETONS): $(BUILD)/generated/%.skel.h: $(BUILD)/%.bpf.o
	@mkdir -p $(@D)
	{ echo '// NOLINTBEGIN' && $(BPFTOOL) gen skeleton $< && echo '// NOLINTEND'; } >$@

$(BUILD)/bpf/shared_loader.o $(BUILD)/bpf/attribution_loader.o $(BUILD)/bpf/sleeps_loader.o lint test-old-headers: $(SKELETONS)

# oci-perf-hold runs inside containers, so it is static and ignores CFLAGS. It is embedded in oci-perf.
$(BUILD)/oci-perf-hold: hold/main.c engine/docker_hold_paths.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -Os -static -s -Wl,--gc-sections -o $@ $<

$(BUILD)/measure/docker_hold.o: $(BUILD)/oci-perf-hold

ifdef YAJL_SOURCE
$(call objects,base): $(BUILD)/generated/yajl
$(BUILD)/liboci-perf.a: $(addprefix $(BUILD)/yajl/yajl,.o _alloc.o _buf.o _encode.o _gen.o _lex.o _parser.o)

$(BUILD)/generated/yajl:
	install -D -m 644 -t $@ $(YAJL_SOURCE)/src/api/*.h

$(BUILD)/yajl/%.o: $(YAJL_SOURCE)/src/%.c $(BUILD)/generated/yajl
	@mkdir -p $(@D)
	$(CC) -isystem $(BUILD)/generated $(CPPFLAGS) $(CFLAGS) -c -o $@ $<
endif

# An archive, so that each program links only the objects that it calls, and only the libraries that those need.
$(BUILD)/liboci-perf.a: $(call objects,$(LIBRARY_DIRS))
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/hook.libs: FORCE
	@mkdir -p $(@D)
	@echo '$(HOOK_LIBS)' | cmp -s - $@ || echo '$(HOOK_LIBS)' >$@

$(BUILD)/oci-perf-hook: $(call objects,hook) $(BUILD)/liboci-perf.a $(BUILD)/hook.libs
	$(LINK) $(HOOK_LIBS)

$(BUILD)/oci-perf: $(call objects,cli) $(BUILD)/liboci-perf.a
	$(LINK) $(CLI_LIBS)

$(BUILD)/oci-perf-symbolizer: $(call objects,symbolizer) $(BUILD)/liboci-perf.a
	$(LINK) $(SYMBOLIZER_LIBS)

$(PROTOBUF).c $(PROTOBUF).h &: nri/api.proto
	@mkdir -p $(@D)
	protoc-c --c_out=$(BUILD)/generated $<

$(PROTOBUF).o: $(PROTOBUF).c
	$(CC) $(LANGUAGE) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(call objects,nri node): $(PROTOBUF).h

$(BUILD)/oci-perf-node: $(call objects,node) $(NRI_OBJECTS) $(BUILD)/liboci-perf.a
	$(LINK) $(NODE_LIBS)

$(BUILD)/oci-perf-cluster: $(call objects,cluster) $(filter-out %/cli/main.o %/cli/help.o,$(call objects,cli)) $(BUILD)/liboci-perf.a
	$(LINK) $(CLI_LIBS) -lcurl

clean:
	rm -rf $(BUILD)

include tests/rules.mk
include packaging/rules.mk
-include $(wildcard $(BUILD)/*/*.d $(BUILD)/tests/*/*.d)
