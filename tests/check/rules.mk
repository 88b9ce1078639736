# make check: the tests that need no root. Included by the Makefile, after tests/rules.mk.

.PHONY: check

check:
	$(MAKE) -s $(JOBS) $(BUILD)/oci-perf $(UNIT_TESTS:%=$(BUILD)/unit-%)
	set -e; for test in $(UNIT_TESTS); do $(BUILD)/unit-$$test; done
	OCI_PERF_BIN=$(abspath $(BUILD)) tests/check/run

$(BUILD)/unit-model: $(BUILD)/tests/extra-source.o

# The programs with the test's source in addition, for tests/e2e/extra_source.bats.
$(BUILD)/extra/oci-perf-hook: $(BUILD)/tests/extra-source.o $(call objects,hook) $(BUILD)/liboci-perf.a
	@mkdir -p $(@D)
	$(LINK) $(HOOK_LIBS)

$(BUILD)/extra/oci-perf: $(BUILD)/tests/extra-source.o $(call objects,cli) $(BUILD)/liboci-perf.a
	@mkdir -p $(@D)
	$(LINK) $(CLI_LIBS)

tools: $(BUILD)/extra/oci-perf-hook $(BUILD)/extra/oci-perf
