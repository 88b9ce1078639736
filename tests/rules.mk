# Tests, linters, fuzzers and benchmarks. Included by the Makefile.

.PHONY: demo test test-unit test-e2e test-sanitized test-vm test-arm test-systemd beside-systemd test-docker test-kubernetes
.PHONY: test-reference test-old-headers lint format fuzz soak bench tools sanitized

TOOLS := $(addprefix $(BUILD)/,workload stopwatch fill-store pin-sample false-pmu.so)
BPF_LIBS ?= -lbpf
JOBS = -j$(shell nproc)
SANITIZE := -O1 -g -DSANITIZED -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZER_LOG := $(abspath $(BUILD))/sanitized/errors
UNIT_TESTS := $(patsubst tests/unit/%.c,%,$(wildcard tests/unit/*.c))
FUZZERS := $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/*.c))
FUZZ_SECONDS ?= 300
SOAK ?= 2500 250
# The bound keeps the analyser to a second or two for each file.
TIDY_FLAGS := -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=20000
C_FILES = $(wildcard $(addsuffix /*.[ch],$(SOURCE_DIRS) tests tests/* bench))
SCRIPTS = $(shell grep -rlE '^(.!/.*(sh|bats)|. shellcheck shell=.*)$$' .ci bench packaging scripts tests)

tools: all $(TOOLS)

$(BUILD)/workload: tests/workload.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -O2 -static -o $@ $<

$(BUILD)/stopwatch: bench/stopwatch.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(CPPFLAGS) -O2 $(LDFLAGS) -o $@ $< $(BPF_LIBS)

$(BUILD)/pin-sample: tests/pin-sample.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -O2 -o $@ $< -lbpf

$(BUILD)/false-pmu.so: tests/false-pmu.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -O2 -shared -fPIC -o $@ $<

$(BUILD)/fill-store: $(BUILD)/tests/fill-store.o $(BUILD)/liboci-perf.a
	$(LINK) -lyajl

# A unit test that main does not list would never run.
$(BUILD)/tests/%.o: WARNINGS := -Wall -Werror=unused-function

$(BUILD)/unit-%: $(BUILD)/tests/unit/%.o $(BUILD)/node/window.o $(BUILD)/node/summary.o $(BUILD)/liboci-perf.a
	$(LINK) -lcmocka -lyajl -lcap -lseccomp -lm

$(BUILD)/fuzz-%: $(BUILD)/tests/fuzz/%.o $(BUILD)/node/kubeconfig.o $(BUILD)/liboci-perf.a
	$(LINK) -fsanitize=fuzzer -lyajl -lyaml -lm

$(BUILD)/tests/fuzz/nri.o: $(PROTOBUF).h

$(BUILD)/fuzz-nri: $(BUILD)/tests/fuzz/nri.o $(NRI_OBJECTS) $(BUILD)/liboci-perf.a
	$(LINK) -fsanitize=fuzzer -lprotobuf-c -lyajl -lm

.PRECIOUS: $(BUILD)/%.o

demo:
	@scripts/install-dependencies build demo
	@$(MAKE) -s $(JOBS) $(BUILD)/oci-perf-hook $(BUILD)/oci-perf $(BUILD)/workload
	@scripts/demo

test:
	scripts/install-dependencies build demo test
	$(MAKE) -s $(JOBS) tools
	$(MAKE) -s -j2 test-systemd beside-systemd
	$(MAKE) -s test-e2e test-sanitized soak SOAK='200 50'

# The systemd VM keeps one CPU busy for minutes. What needs no quiet machine runs meanwhile.
beside-systemd:
	MAKEFLAGS= nice $(MAKE) -s BUILD=$(BUILD) lint test-arm test-old-headers test-unit sanitized fuzz FUZZ_SECONDS=3

test-unit:
	$(MAKE) $(JOBS) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' $(UNIT_TESTS:%=$(BUILD)/sanitized/unit-%)
	set -e; for test in $(UNIT_TESTS); do $(BUILD)/sanitized/unit-$$test; done

# The kernel's and libbpf's headers stay this machine's, and protobuf-c's must be those of its compiler.
test-old-headers: $(PROTOBUF).h
	old=$$(tests/lab/images.sh headers)/root/usr/include && \
		$(CC) $(LANGUAGE) -isystem $$old -isystem $$old/$(shell cc -print-multiarch) -Werror=implicit-function-declaration \
		-fsyntax-only $(call sources,$(SOURCE_DIRS))

test-e2e: tools
	tests/run tests/e2e

sanitized: tools
	$(MAKE) $(JOBS) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' STATIC=0 all
	cp $(TOOLS) $(BUILD)/sanitized

# The same tests with the three programs under ASan and UBSan. It leaves out those of memory and of what is linked, which
# a sanitizer changes, and slow ones whose code others run too. Leak detection cannot run under strace.
test-sanitized: sanitized
	rm -f $(SANITIZER_LOG).*
	OCI_PERF_BIN=$(abspath $(BUILD))/sanitized ASAN_OPTIONS=detect_leaks=0:log_path=$(SANITIZER_LOG) \
		UBSAN_OPTIONS=log_path=$(SANITIZER_LOG) tests/run --filter-tags '!plain,!slow' tests/e2e
	! grep -s '' $(SANITIZER_LOG).*

test-vm: test-arm test-systemd

test-arm test-systemd: test-%: tools
	tests/run tests/vm/$*.bats

test-docker: tools
	tests/run tests/docker

test-kubernetes:
	scripts/install-dependencies build demo test kubernetes
	$(MAKE) -s $(JOBS) tools image
	tests/run tests/kubernetes

test-reference: tools
	tests/run tests/reference

soak: tools
	tests/soak $(SOAK)

fuzz:
	$(MAKE) $(JOBS) BUILD=$(BUILD)/fuzz CC=$(CLANG) WARNINGS= CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' \
		$(FUZZERS:%=$(BUILD)/fuzz/fuzz-%)
	tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZERS)

bench:
	scripts/install-dependencies build demo test
	$(MAKE) -s $(JOBS) tools
	for n in 0 1; do $(MAKE) -s $(JOBS) BUILD=$(BUILD)/static-$$n STATIC=$$n $(BUILD)/static-$$n/oci-perf-hook; done
	bench/run $(ROW)

lint: $(PROTOBUF).h
	clang-format --dry-run --Werror $(C_FILES)
	scripts/check-includes
	scripts/copy-version --check
	shellcheck -x $(SCRIPTS)
	$(MAKE) $(JOBS) BUILD=$(BUILD)/strict WERROR=1 all
	printf '%s\n' $(filter-out %.bpf.c %.h,$(C_FILES)) | \
		xargs -P$(shell nproc) -I{} clang-tidy --quiet {} -- $(LANGUAGE) $(TIDY_FLAGS)
	clang-tidy --quiet bpf/*.bpf.c -- $(BPF_FLAGS) $(TIDY_FLAGS)

format:
	clang-format -i $(C_FILES)
