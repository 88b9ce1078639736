# shellcheck shell=bash
# Reading what `doctor` and `setup` print.

# has_finding CHECK STATUS PATTERN: in doctor's JSON on standard input; and that check is "ok" only if that is expected.
has_finding() {
    # shellcheck disable=SC2016
    jq --arg check "$1" '[.findings[] | select(.check == $check)]' | holds --arg status "$2" --arg pattern "$3" \
        'any(.status == $status and ("\(.message); \(.remedy)" | test($pattern))) and ($status == "ok" or all(.status != "ok"))'
}

# The lines of setup's advice that are to go into a file.
advised_lines() { grep '^  '; }
