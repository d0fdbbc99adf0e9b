# Bash completion for colfs. Commands and options come from its --help, so they never go stale.
# shellcheck shell=bash

# Offers those lines of standard input that start with the word being typed.
_colfs_offer() {
    local line
    while IFS= read -r line; do
        if [[ -n $line && $line == "$1"* ]]; then
            COMPREPLY+=("$line")
        fi
    done
}

# The column names of a dataset, in a store or in a mount.
_colfs_columns() {
    "$1" info --json -- "${2/#\~\//$HOME/}" 2>/dev/null | sed -n 's/^ *{"name": "\(.*\)", "type": .*/\1/p'
}

# A store's datasets are not files, so the shell cannot find them by itself.
_colfs_datasets() {
    local name
    "$1" info --json -- "${2/#\~\//$HOME/}" 2>/dev/null |
        sed -n 's/^ *{"name": "\(.*\)", "rows": .*/\1/p' |
        while IFS= read -r name; do
            printf '%s/%s\n' "$2" "$name"
        done
}

_colfs_tags() {
    "$1" tag -- "${2/#\~\//$HOME/}" 2>/dev/null | cut -f 1
}

_colfs_values() {
    case "$1 $2" in
    'scan --format' | 'diff --format') echo csv tsv jsonl arrow parquet text table ;;
    'scan --metric') echo cosine l2 dot ;;
    'import --format') echo csv tsv jsonl json arrow parquet text ;;
    'import --date-order') echo dmy mdy ;;
    'import --ragged') echo pad skip ;;
    'import --quote') echo none ;;
    'import --encoding') echo utf-8 utf-16 windows-1252 latin1 ;;
    'mount -o' | 'mount --options') echo allow_other ;;
    'alter --type')
        echo bool {,u}int{8,16,32,64} decimal float{32,64} date time timestamp{,tz} duration \
            string binary
        ;;
    esac | tr ' ' '\n'
}

# Whether the help in $1 shows a value after the option $2.
_colfs_takes_value() {
    [[ $2 == -* && $1 =~ \ "$2"(,\ --[a-z-]+)?\ [A-Za-z] ]]
}

_colfs() {
    local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} help i listed operands=()
    COMPREPLY=()

    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        _colfs_offer "$word" < <(
            "$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
            printf '%s\n' --help --version
        )
        return
    fi
    help=$("$program" "$command" --help 2>/dev/null | sed -n '/^Options:/,$p')
    for ((i = 2; i < COMP_CWORD; i++)); do
        # Bash cuts city=Oslo into three words.
        if [[ ${COMP_WORDS[i]} == = ]] || _colfs_takes_value "$help" "${COMP_WORDS[i]}"; then
            [[ ${COMP_WORDS[i + 1]} == = ]] || ((i++))
        elif [[ ${COMP_WORDS[i]} != -?* ]]; then
            operands+=("${COMP_WORDS[i]}")
        fi
    done
    if [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    if [[ $previous =~ ^--(columns|where|where-in|or|key|set|replace|near)$ ]]; then
        listed=${word%"${word##*,}"}
        _colfs_offer "${word##*,}" < <(_colfs_columns "$program" "${operands[0]}")
        COMPREPLY=("${COMPREPLY[@]/#/$listed}")
        compopt -o nospace 2>/dev/null
    elif [[ $previous == --version ]]; then
        _colfs_offer "$word" < <(_colfs_tags "$program" "${operands[0]}")
    elif [[ $previous != --with ]] && _colfs_takes_value "$help" "$previous"; then
        _colfs_offer "$word" < <(_colfs_values "$command" "$previous")
        [[ $previous == --vector || $previous == --cache-dir ]] || compopt +o default 2>/dev/null
    elif [[ $word == -* ]]; then
        _colfs_offer "$word" < <(sed -n 's/^  \(-[a-z],\)\{0,1\} *\(--[a-z-]*\).*/\2/p' <<<"$help")
    elif [[ $command == alter && ${#operands[@]} == 1 ]]; then
        _colfs_offer "$word" < <(_colfs_columns "$program" "${operands[0]}")
    elif [[ $command =~ ^(tag|restore|diff)$ && ${#operands[@]} -gt 0 && $previous != --with ]]; then
        _colfs_offer "$word" < <(_colfs_tags "$program" "${operands[0]}")
    elif [[ $word == ?*/* && -f ${word%/*}/manifest.db ]]; then
        _colfs_offer "$word" < <(_colfs_datasets "$program" "${word%/*}")
    fi
    return 0
}

complete -o default -F _colfs colfs
