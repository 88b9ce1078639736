#!/usr/bin/env bats
# Finding runs by their pod and workload.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

# count_in NAMESPACE POD CONTAINER WORKLOAD CALLS
count_in() { ANNOTATIONS="$(in_pod "$1" "$2" "$3" app:1), \"oci-perf/workload\": \"$4\"" count "id$5" getppid "$5"; }

count_shop() {
    profile $CALLS
    count_in shop cart-a web deployment/cart 1
    count_in shop cart-a proxy deployment/cart 20
    count_in shop cart-b web deployment/cart 300
    count_in test cart-a web deployment/cart 4000
    count_in shop bare web '' 50000
}

@test "show takes NAMESPACE/POD[/CONTAINER], and says which pod it chose for a name that fits several" {
    count_shop
    expect shop/cart-a 'map(.events[0].value) == [1, 20]'
    expect shop/cart-a/web '.events[0].value == 1'
    run -0 --separate-stderr oci-perf show web
    contains "${stderr:-}" "in pod shop/bare; also fitting: test/cart-a, shop/cart-b, shop/cart-a"
    run -1 oci-perf show shop/gone
    contains "$output" 'no run of a pod "shop/gone"'
    oci-perf show --namespace shop --workload deployment/cart --json | holds '.events[0].value == 300'
    run -0 oci-perf diff shop/cart-a/web shop/cart-b/web
    contains "$output" 300
}

@test "--by workload adds up a workload's pods, in each namespace apart" {
    count_shop
    oci-perf ls --by workload --json | holds 'map({(.container.name): .events[0].value}) | add ==
        {"shop/deployment/cart": 321, "test/deployment/cart": 4000, "shop/bare": 50000}'
    run -2 oci-perf ls --workload cart
    contains "$output" deployment/cart
}

@test "in a table, the sum of one run is that run's own part" {
    create app spin 60 exec "$WORKLOAD" spin 20 exit 3
    prestart app "$(in_pod shop cart web app:1)"
    finish app
    figures() { oci-perf ls "$@" | grep -oE '[0-9.]+ m?s\b|failed' | xargs; }
    [ "$(figures --by pod)" = "$(figures)" ]
    [ "$(figures --by pod --with-setup)" = "$(figures --with-setup)" ]
    [ "$(figures)" != "$(figures --with-setup)" ]
}
