#!/usr/bin/env bats
# The packages as files, and "make install". systemd.bats installs the Debian packages.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

# They need no lab, and so no root.
setup() { :; }

@test "the packages are lintian-clean, and only the agent's needs libcurl" {
    needs lintian dh
    lintian --fail-on error,warning "$BIN"/*.deb
    [ "oci-perf $(dpkg-deb -f "$BIN"/oci-perf_*.deb Version)" = "$(oci-perf --version)" ]
    run -1 grep curl <(dpkg-deb -f "$BIN"/oci-perf_*.deb Depends)
}

@test "the RPM spec builds" {
    needs rpmbuild
    # Its programs are not run, so they need no optimizing.
    MAKEFLAGS='' make -s -C "$ROOT" BUILD="$BIN" RPMFLAGS="--nodeps --define 'optflags -O0'" rpm >"$BIN/rpm.log" 2>&1
    rpm -qlp "$BIN/oci-perf-$(<"$ROOT/VERSION")"-*.rpm | grep -x /usr/share/containers/oci/hooks.d/oci-perf.json
}

@test "make install honours PREFIX and DESTDIR, and uninstall takes it all back" {
    local stage=$BATS_TEST_TMPDIR/stage
    MAKEFLAGS='' make -s -C "$ROOT" BUILD="$(realpath --relative-to "$ROOT" "$BIN")" install PREFIX=/opt/perf DESTDIR="$stage"
    "$stage$(jq -r .hook.path "$stage/opt/perf/share/containers/oci/hooks.d/oci-perf.json")" --version
    MAKEFLAGS='' make -s -C "$ROOT" uninstall PREFIX=/opt/perf DESTDIR="$stage"
    [ -z "$(find "$stage" -type f)" ]
}
