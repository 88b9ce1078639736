# shellcheck shell=bash
# bash completion for oci-perf. The program itself knows the words.

_oci_perf() {
    local words
    words=$("${COMP_WORDS[0]}" help --complete -- "${COMP_WORDS[@]:1:COMP_CWORD-1}" 2>/dev/null)
    [[ ${COMP_WORDS[COMP_CWORD]} == -* ]] || words=$(grep -v '^-' <<<"$words")
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}")
}
complete -o default -F _oci_perf oci-perf
