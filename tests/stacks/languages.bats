#!/usr/bin/env bats
# The names of functions in C++ and Rust, and stacks as Go's own pprof reads them.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/stacks.bash
. "$BATS_TEST_DIRNAME/../lab/stacks.bash"

# is_named PROGRAM FUNCTION SOURCE: with debug data, and by the same name with only a symbol table.
is_named() {
    strip --strip-debug -o "$LAB/plain" "$LAB/$1"
    import_native "$LAB/$1" "$LAB/plain"
    record -- "$NATIVE" "/$1" | holds "(.stacks | map(.cpu_ns) | add) as \$all |
        (function(\"$2\") | .kind == \"own\" and .source == \"$3\" and .total_ns > 0.9 * \$all) and
        all(.functions[]; .kind == \"library\" or (.name | test(\"^(std|core|__gnu_cxx)::\") | not)) and all(.frames[]; .name // \"\" | test(\"^_[ZR]\") | not)"
    record -- "$NATIVE" /plain | holds "(.stacks | map(.cpu_ns) | add) as \$all | function(\"$2\") | .source == null and .total_ns > 0.9 * \$all"
}

@test "C++ is demangled, and the standard library is not the program's own" {
    needs g++
    needs_podman
    g++ -Wall -Wextra -Werror -O2 -g -o "$LAB/grid" "$PROGRAMS/grid.cpp"
    is_named grid geometry::Grid::median grid.cpp:10
}

@test "so is Rust" {
    needs rustc
    needs_podman
    rustc -D warnings -O -g -o "$LAB/primes" "$PROGRAMS/primes.rs"
    is_named primes primes::sieve::count_primes primes.rs:4
}

@test "Go's pprof reads the format pprof, and finds the report's own figures" {
    needs go
    needs_podman
    build_c "$LAB" known
    import_native "$LAB/known"
    record --stacks=page-faults -- --name app "$NATIVE" /known first 100 second 300 load_index 20000 >"$LAB/report.json"
    oci-perf show -o "$LAB/app.pprof" app
    # figure TYPE UNIT FUNCTION COLUMN
    figure() {
        GOCACHE=$LAB/go go tool pprof -top -nodefraction 0 -sample_index "$1" -unit "$2" "$LAB/app.pprof" |
            awk -v name="$3" -v column="$4" '$6 == name {printf "%.0f", $column}'
    }
    holds "function(\"second\").self_ns == $(figure cpu ns second 1) and function(\"main\").total_ns == $(figure cpu ns main 4) and
        function(\"load_index\").total_count == $(figure page-faults count load_index 4)" <"$LAB/report.json"
}
