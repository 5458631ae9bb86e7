# Completion for bash. heaplock itself knows what may come next.
_heaplock() {
    local typed=${COMP_WORDS[COMP_CWORD]//\\/} answer
    mapfile -t answer < <("${1/#\~/$HOME}" help --complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$typed" 2>/dev/null)
    COMPREPLY=("${answer[@]:1}")
    COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
    case ${answer[0]:-} in
    files) compopt -o default ;;
    programs) compopt -o filenames && mapfile -t COMPREPLY < <(compgen -c -- "$typed") ;;
    paths) compopt -o filenames && COMPREPLY=("${COMPREPLY[@]%/}") ;;
    esac
}
complete -F _heaplock heaplock
