# Bash completion for mpiwhy and mpiwhy-run. It works with or without the bash-completion package.
# shellcheck shell=bash

# Fills `words` with the words up to the cursor, and `starts` with their places in COMP_WORDS, which is also split
# at = and :.
_mpiwhy_split() {
    local line=${COMP_LINE:0:COMP_POINT} i blanks piece
    for ((i = 0; i <= COMP_CWORD; i++)); do
        blanks=${line%%[![:blank:]]*}
        line=${line#"$blanks"}
        piece=${line:0:${#COMP_WORDS[i]}}
        line=${line#"$piece"}
        if ((i > 0)) && [[ ! $blanks ]]; then
            words[-1]+=$piece
        else
            words+=("$piece")
            starts+=("$i")
        fi
    done
}

# Answers as `mpiwhy complete` does, for the words of mpiwhy-run.
_mpiwhy_run_candidates() {
    local starter=$1
    shift
    if [[ $# = 1 && $1 == --attach=* ]]; then
        "${starter%-run}" complete -- attach "${1#*=}" | sed '2,$s/^/--attach=/'
    elif [[ $1 == --attach* && $# -gt 1 ]]; then
        [[ $1 == --attach && $# = 2 ]] && "${starter%-run}" complete -- attach "$2"
    elif [[ $# = 1 && $1 == -* ]]; then
        echo words
        compgen -W "$("$starter" --help | sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p')" -- "$1"
    elif [[ $1 == -- ]]; then
        echo command 2
    else
        echo command 1
    fi
}

_mpiwhy() {
    local program=${1//[\\\"\']/} typed=$2 words=() starts=() answer=()
    program=${program/#\~\//$HOME/}
    _mpiwhy_split
    if [[ $program == *-run ]]; then
        mapfile -t answer < <(_mpiwhy_run_candidates "$program" "${words[@]:1}" 2>/dev/null)
    else
        mapfile -t answer < <("$program" complete -- "${words[@]:1}" 2>/dev/null)
    fi
    # Bash replaces only the part of the word that follows its last = or :.
    COMPREPLY=("${answer[@]:1}")
    COMPREPLY=("${COMPREPLY[@]#"${words[-1]%"$typed"}"}")
    case ${answer[0]-} in
    words) ;;
    command*)
        local start=${starts[${answer[0]#command }]}
        if declare -F _command_offset >/dev/null; then
            _command_offset "$start"
        elif ((start == COMP_CWORD)) && [[ $typed != */* ]]; then
            mapfile -t COMPREPLY < <(compgen -c -- "$typed")
        else
            compopt -o default
        fi
        ;;
    *) compopt -o default ;;
    esac
}

complete -F _mpiwhy mpiwhy mpiwhy-run
