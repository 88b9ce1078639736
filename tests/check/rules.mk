# make check: the tests that need no root. Included by the Makefile, after tests/rules.mk.

.PHONY: check

check:
	$(MAKE) -s $(JOBS) $(BUILD)/oci-perf $(UNIT_TESTS:%=$(BUILD)/unit-%)
	set -e; for test in $(UNIT_TESTS); do $(BUILD)/unit-$$test; done
	OCI_PERF_BIN=$(abspath $(BUILD)) tests/check/run
