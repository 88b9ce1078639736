#compdef oci-perf
# zsh completion for oci-perf. The program itself knows the words.

local -a candidates
candidates=(${(f)"$($words[1] help --complete -- ${words[2,CURRENT-1]} 2>/dev/null)"})
[[ $words[CURRENT] == -* ]] || candidates=(${candidates:#-*})
compadd -a candidates || _files
