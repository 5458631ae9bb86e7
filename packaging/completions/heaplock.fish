# Completion for fish. heaplock itself knows what may come next.
function __heaplock_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct | string unescape)
    set -l answer ($words[1] help --complete $words[2..] "$typed" 2>/dev/null)
    switch "$answer[1]"
        case files
            __fish_complete_path (string replace -r -- '^--[^=]*=' '' "$typed")
        case programs
            __fish_complete_command
        case '*'
            string join \n -- $answer[2..]
    end
end
complete -c heaplock -f -a '(__heaplock_complete)'
