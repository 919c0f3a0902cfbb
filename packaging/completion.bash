# shellcheck shell=bash
# Bash completion for yonder(1).

_yonder_options() {
    case $1 in
    run) echo --on --device --lease --spare --recover --park-limit --mirror --stats --trace ;;
    serve) echo --listen --platform --device --key --allow-plain-data --max-clients --max-memory --max-key-memory --max-objects --max-queued --keep \
        --allow-path --allow-write --unconfined --park-idle --drain-on-stop --cache ;;
    devices) echo --on --device --json ;;
    drain) echo --undo ;;
    key) echo --key ;;
    doctor) echo --on ;;
    top) echo --on --once --json ;;
    bench) echo --on --config --mpi --json --html --quick ;;
    mpi) echo --mpi --mpicc --prepare ;;
    esac
}

# _yonder_value COMMAND OPTION prints the kind of value that the option takes, if any.
_yonder_value() {
    case "$1 $2" in
    *" --on" | *" --spare") echo nodes ;;
    *" --key" | *" --allow-path" | *" --allow-write" | *" --trace" | *" --config" | *" --html" | "bench --json") echo file ;;
    *" --mpi") echo mpi ;;
    *" --mpicc") echo file ;;
    *" --listen") echo address ;;
    *" --device") echo device ;;
    *" --platform" | *" --lease" | *" --keep" | *" --park-"* | *" --drain-on-stop" | *" --max-"*) echo text ;;
    esac
}

_yonder_nodes() {
    local file
    printf '%s\n' local slurm
    {
        echo "${YONDER_NODES-}"
        for file in "${DCL_NODE_FILE-}" dcl.nodes "${XDG_CONFIG_HOME:-$HOME/.config}/yonder/nodes"; do
            [[ -f $file && -r $file ]] && sed 's/#.*//' "$file" && echo
        done
    } | tr -s ', \t\r' '\n'
    [[ -r ~/.ssh/config ]] &&
        awk 'tolower($1) == "host" { for (i = 2; i <= NF; i++) if ($i !~ /[*?!]/) print "ssh://" $i }' ~/.ssh/config
}

# Offers the lines of the input that continue $1. Not `compgen -W`, which would run what a node file holds.
_yonder_offer() {
    local line
    while IFS= read -r line; do
        # Bash replaces only $piece, the end of the word after any ':' or '='.
        if [[ $line && $line == "$1"* ]]; then COMPREPLY+=("$piece${line#"$1"}"); fi
    done
}

_yonder_offer_words() {
    _yonder_offer "$1" < <(printf '%s\n' "${@:2}")
}

_yonder_offer_value() {
    case $1 in
    nodes) _yonder_offer "${2##*,}" < <(_yonder_nodes | grep -E '^[][:alnum:]_.:/@%[-]+$' | sort -u) ;;
    mpi) _yonder_offer_words "$2" mpich openmpi ;;
    device) _yonder_offer_words "${2##*,}" gpu cpu accelerator ;;
    address) _yonder_offer_words "$2" 0.0.0.0 127.0.0.1 ;;
    file)
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -f -- "$piece")
        ;;
    esac
}

_yonder() {
    local piece=$2 line=${COMP_LINE:0:COMP_POINT} words options at kind='' ended=''
    COMPREPLY=()
    # COMP_WORDS has ssh://host:22 in five parts.
    # shellcheck disable=SC2162 # A backslash does escape a space here.
    read -a words <<<"$line"
    [[ $line == *[^\\][[:space:]] ]] && words+=('')
    local last=$((${#words[@]} - 1))
    local command=${words[1]} word=${words[last]}
    if ((last == 1)); then
        _yonder_offer_words "$word" run serve devices key doctor top drain bench mpi --help --version
        return
    fi

    # Finds the first operand, and whether the last word is an option's value.
    for ((at = 2; at < last; at++)); do
        if [[ $kind ]]; then
            kind=
        elif [[ $ended || ${words[at]} != -* ]]; then
            break
        elif [[ ${words[at]} == -- ]]; then
            ended=yes
        else
            kind=$(_yonder_value "$command" "${words[at]}")
        fi
    done

    if ((at < last)); then
        _yonder_offer_value file
    elif [[ $kind ]]; then
        _yonder_offer_value "$kind" "$word"
    elif [[ ! $ended && $word == --*=* ]]; then
        _yonder_offer_value "$(_yonder_value "$command" "${word%%=*}")" "${word#*=}"
    elif [[ $command =~ ^(run|mpi)$ && ($ended || $word != -*) ]]; then
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -c -- "$piece")
    elif [[ $command == drain && $word != -* ]]; then
        _yonder_offer_value nodes "$word"
    else
        read -ra options < <(_yonder_options "$command")
        [[ $command == bench ]] && ((last == 2)) && options+=(compare)
        _yonder_offer_words "$word" "${options[@]}" --help
    fi
    return 0
}

complete -F _yonder yonder
