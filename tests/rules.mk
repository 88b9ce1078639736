# Tests, linters, fuzzers and benchmarks. Included by the Makefile.

.PHONY: demo check test test-unit test-e2e test-sanitized test-vm test-arm test-systemd test-packages test-docker
.PHONY: test-stacks test-kubernetes test-reference test-old-headers lint format fuzz soak bench tools sanitized
.PHONY: e2e-timed e2e-untimed sanitized-timed sanitized-untimed test-deb test-samples

TOOLS := $(addprefix $(BUILD)/,workload stopwatch fill-store false-pmu.so)
# The programs with the source of tests/extra-source.c in addition, for tests/e2e/extra_source.bats.
EXTRA_PROGRAMS := extra/oci-perf-hook extra/oci-perf
BPF_LIBS ?= -lbpf
JOBS = -j$(shell nproc)
SANITIZE := -O1 -g1 -DSANITIZED -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZER_LOG := $(abspath $(BUILD))/sanitized/errors
UNIT_TESTS := $(patsubst tests/unit/%.c,%,$(wildcard tests/unit/*.c))
FUZZERS := $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/*.c))
SANITIZED_TAGS := ,!plain,!slow
# How many files of untimed tests run at once. They spend much of their time asleep.
E2E_JOBS ?= 4
# The longest comes first, or it would run alone at the end.
E2E_FILES = tests/e2e/scale.bats $(filter-out %/scale.bats,$(wildcard tests/e2e/*.bats))
# rollout.bats compares rates, and so runs alone. containerd.bats is last, so that its cluster starts after the times that cluster.bats checks.
KUBERNETES_FILES = $(filter-out %/rollout.bats %/containerd.bats,$(wildcard tests/kubernetes/*.bats)) tests/kubernetes/containerd.bats
STRICT_BUILD = $(BUILD)/strict
FUZZ_SECONDS ?= 300
# For a run of a few seconds, -O0 saves more in the build than it costs.
FUZZ_OPTIMIZATION ?= -O1
FUZZ_BUILD = $(BUILD)/fuzz$(FUZZ_OPTIMIZATION)
SOAK ?= 2500 250
# The bound keeps the analyser to a second or two for each file.
TIDY_FLAGS := -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=20000
C_FILES = $(wildcard $(addsuffix /*.[ch],$(SOURCE_DIRS) tests tests/* tests/stacks/programs bench))
SCRIPTS = $(shell grep -rlE '^(.!/.*(sh|bats)|. shellcheck shell=.*)$$' .ci bench packaging scripts tests)

tools: all $(TOOLS) $(EXTRA_PROGRAMS:%=$(BUILD)/%)

$(BUILD)/workload: tests/workload.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -O2 -static -o $@ $<

$(BUILD)/stopwatch: bench/stopwatch.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(CPPFLAGS) -O2 $(LDFLAGS) -o $@ $< $(BPF_LIBS)

$(BUILD)/false-pmu.so: tests/false-pmu.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -O2 -shared -fPIC -o $@ $<

$(BUILD)/fill-store: $(BUILD)/tests/fill-store.o $(BUILD)/liboci-perf.a
	$(LINK) -lyajl

$(BUILD)/extra/oci-perf-hook: $(BUILD)/tests/extra-source.o $(call objects,hook) $(BUILD)/liboci-perf.a
	@mkdir -p $(@D)
	$(LINK) $(HOOK_LIBS)

$(BUILD)/extra/oci-perf: $(BUILD)/tests/extra-source.o $(call objects,cli) $(BUILD)/liboci-perf.a
	@mkdir -p $(@D)
	$(LINK) $(CLI_LIBS)

# A unit test that main does not list would never run.
$(BUILD)/tests/%.o: WARNINGS := -Wall -Werror=unused-function

$(BUILD)/unit-%: $(BUILD)/tests/unit/%.o $(BUILD)/node/window.o $(BUILD)/node/summary.o $(BUILD)/liboci-perf.a
	$(LINK) -lcmocka -lyajl -lcap -lseccomp -liberty -lm

$(BUILD)/unit-model: $(BUILD)/tests/extra-source.o

$(BUILD)/fuzz-%: $(BUILD)/tests/fuzz/%.o $(BUILD)/node/kubeconfig.o $(BUILD)/liboci-perf.a
	$(LINK) -fsanitize=fuzzer -lyajl -lyaml -ldw -lelf -liberty -lm

$(BUILD)/tests/fuzz/nri.o: $(PROTOBUF).h

$(BUILD)/fuzz-nri: $(BUILD)/tests/fuzz/nri.o $(NRI_OBJECTS) $(BUILD)/liboci-perf.a
	$(LINK) -fsanitize=fuzzer -lprotobuf-c -lyajl -lm

.PRECIOUS: $(BUILD)/%.o

demo:
	@scripts/install-dependencies build demo
	@$(MAKE) -s $(JOBS) $(BUILD)/oci-perf-hook $(BUILD)/oci-perf $(BUILD)/oci-perf-symbolizer $(BUILD)/workload
	@scripts/demo

# The tests that need no root.
check:
	$(MAKE) -s $(JOBS) $(BUILD)/oci-perf $(UNIT_TESTS:%=$(BUILD)/unit-%)
	set -e; for test in $(UNIT_TESTS); do $(BUILD)/unit-$$test; done
	OCI_PERF_BIN=$(abspath $(BUILD)) tests/check/run

# Where nothing is built yet, the first build is also lint's, in which warnings are errors.
test: FIRST_BUILD := $(if $(wildcard $(BUILD)/*/*.o),,WERROR=1)
test:
	scripts/install-dependencies build demo test $(if $(ALL),stacks kubernetes jq)
	$(MAKE) -s $(JOBS) $(FIRST_BUILD) tools
	$(MAKE) -s -j $(if $(FIRST_BUILD),STRICT_BUILD=$(BUILD)) $(STAGES)

# The stages of "make test", which run side by side as far as their order allows. First come the timed tests, one at a time and with
# the highest CPU weight, while builds and the Arm VM, whose clock counts instructions, take the CPU time that is left. The systemd VM
# and the other tests have deadlines, and a timed test would starve them, so they follow.
STAGES := $(addprefix stage-,sanitized-build deb lint checks timed timed-sanitized systemd arm untimed)
# With ALL=1 the tests of stacks follow. They run alone, since other work would be the true cause of a slowdown. The tests of Docker
# and Kubernetes come last. They mostly wait, so the linters run beside them.
ifdef ALL
STAGES += stage-stacks stage-engines
stage-stacks: stage-untimed stage-systemd stage-arm
stage-lint stage-checks stage-engines: stage-stacks
endif
.PHONY: $(STAGES)
# $(call stage,NICENESS,TARGETS): makes those in turn. The programs are built already, and no two stages may link them at once.
stage = @began=$$(date +%s) && MAKEFLAGS= nice -n $(1) $(MAKE) -s -o tools BUILD=$(BUILD) $(2) && \
	echo "$@ took $$(($$(date +%s) - began)) s"

stage-sanitized-build:
	$(call stage,0,sanitized)
stage-deb: stage-sanitized-build
	$(call stage,0,test-deb)
stage-lint: stage-deb
	$(call stage,8,STRICT_BUILD=$(STRICT_BUILD) lint test-old-headers)
stage-checks: stage-deb
	$(call stage,5,-o test-deb -o sanitized test-packages test-unit test-samples fuzz FUZZ_SECONDS=3 FUZZ_OPTIMIZATION=-O0)
stage-timed:
	$(call stage,0,e2e-timed)
stage-timed-sanitized: stage-timed stage-sanitized-build
	$(call stage,0,-o sanitized sanitized-timed)
stage-systemd: stage-timed-sanitized stage-deb
	$(call stage,0,-o test-deb test-systemd)
stage-arm:
	$(call stage,0,test-arm)
stage-untimed: stage-timed-sanitized
	$(call stage,0,-o sanitized e2e-untimed sanitized-untimed soak SOAK='200 50')
stage-stacks:
	$(call stage,0,test-stacks)
stage-engines:
	$(call stage,0,test-docker test-kubernetes)

test-unit:
	$(MAKE) $(JOBS) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' $(UNIT_TESTS:%=$(BUILD)/sanitized/unit-%)
	set -e; for test in $(UNIT_TESTS); do $(BUILD)/sanitized/unit-$$test; done

test-samples: sanitized
	OCI_PERF_BIN=$(abspath $(BUILD))/sanitized ASAN_OPTIONS=detect_leaks=0 tests/check/run

# The kernel's and libbpf's headers stay this machine's, and protobuf-c's must be those of its compiler.
test-old-headers: $(PROTOBUF).h
	old=$$(tests/lab/images.sh headers)/root/usr/include && \
		$(CC) $(LANGUAGE) -isystem $$old -isystem $$old/$(shell cc -print-multiarch) -Werror=implicit-function-declaration \
		-fsyntax-only $(call sources,$(SOURCE_DIRS))

# A test is tagged "timed" if it needs a CPU whenever it asks for one.
RUN_timed = tests/run --weight 256 --filter-tags 'timed$(1)' tests/e2e
RUN_untimed = tests/run --jobs $(E2E_JOBS) --filter-tags '!timed$(1)' $(E2E_FILES)

test-e2e: tools
	$(MAKE) -j1 e2e-timed e2e-untimed

e2e-timed e2e-untimed: e2e-%: tools
	$(call RUN_$*)

sanitized: tools
	$(MAKE) $(JOBS) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' STATIC=0 all $(EXTRA_PROGRAMS:%=$(BUILD)/sanitized/%)
	cp $(TOOLS) $(BUILD)/sanitized

# The same tests with the programs under ASan and UBSan. It leaves out those of memory and of what is linked, which
# a sanitizer changes, and slow ones whose code others run too. Leak detection cannot run under strace.
test-sanitized: sanitized
	$(MAKE) -j1 -o sanitized sanitized-timed sanitized-untimed

sanitized-timed sanitized-untimed: sanitized-%: sanitized
	rm -f $(SANITIZER_LOG).*
	OCI_PERF_BIN=$(abspath $(BUILD))/sanitized ASAN_OPTIONS=detect_leaks=0:log_path=$(SANITIZER_LOG) \
		UBSAN_OPTIONS=log_path=$(SANITIZER_LOG) $(call RUN_$*,$(SANITIZED_TAGS))
	! grep -s '' $(SANITIZER_LOG).*

test-vm: test-arm test-systemd test-packages

# A VM takes minutes and cannot use more than one CPU, so it gets most of one.
test-arm: tools
	tests/run --weight 2 tests/vm/arm.bats

test-systemd: test-deb
	tests/run --weight 4 tests/vm/systemd.bats

test-packages: test-deb
	tests/run tests/vm/packages.bats

# Without debhelper, the tests of the packages say that they are skipped.
test-deb: tools
	! command -v dh >/dev/null || MAKEFLAGS= $(MAKE) -s BUILD=$(BUILD) deb >$(BUILD)/deb.log 2>&1 || { tail -n 40 $(BUILD)/deb.log; false; }

# The node is made inside the cgroup of the tests, and so has their weight.
test-docker: tools
	tests/run --weight 256 tests/docker

test-stacks:
	scripts/install-dependencies build demo test stacks
	$(MAKE) -s $(JOBS) tools
	tests/run --weight 256 tests/stacks

test-kubernetes:
	scripts/install-dependencies build demo test kubernetes
	$(MAKE) -s $(JOBS) tools image
	tests/run --weight 256 --jobs 2 $(KUBERNETES_FILES)
	tests/run --weight 256 tests/kubernetes/rollout.bats

test-reference: tools
	tests/run tests/reference

soak: tools
	tests/soak $(SOAK)

fuzz:
	$(MAKE) $(JOBS) BUILD=$(FUZZ_BUILD) CC=$(CLANG) WARNINGS= CFLAGS='$(SANITIZE) $(FUZZ_OPTIMIZATION) -fsanitize=fuzzer-no-link' \
		$(FUZZERS:%=$(FUZZ_BUILD)/fuzz-%)
	tests/fuzz/run $(FUZZ_BUILD) $(FUZZ_SECONDS) $(FUZZERS)

bench:
	scripts/install-dependencies build demo test $(if $(filter stacks,$(or $(ROW),stacks)),stacks)
	$(MAKE) -s $(JOBS) tools
	for n in 0 1; do $(MAKE) -s $(JOBS) BUILD=$(BUILD)/static-$$n STATIC=$$n $(BUILD)/static-$$n/oci-perf-hook; done
	bench/run $(ROW)

lint: $(PROTOBUF).h
	clang-format --dry-run --Werror $(C_FILES)
	scripts/check-includes
	scripts/copy-version --check
	shellcheck -x $(SCRIPTS)
	/usr/bin/python3 -m flake8 --max-line-length 150 --extend-ignore E203 tests bench
	$(MAKE) $(JOBS) BUILD=$(STRICT_BUILD) WERROR=1 all
	printf '%s\n' $(filter-out %.bpf.c %.h,$(C_FILES)) | \
		xargs -P$(shell nproc) -I{} clang-tidy --quiet {} -- $(LANGUAGE) $(TIDY_FLAGS)
	clang-tidy --quiet bpf/*.bpf.c -- $(BPF_FLAGS) $(TIDY_FLAGS)

format:
	clang-format -i $(C_FILES)
