# shellcheck shell=bash
# Sourced by the scripts beside it: installs what is missing, and builds.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
PEERS=${COLFS_ENV:-$ROOT/.peers}

# Debian's names. The scripts that source this file use them.
# shellcheck disable=SC2034
{
    BUILD_PACKAGES=(build-essential cmake ninja-build pkg-config fuse3 libfuse3-dev libsqlite3-dev
        libzstd-dev libxxhash-dev zlib1g-dev liblz4-dev libarchive-dev libuchardet-dev
        libsimdjson-dev libpcre2-dev libsnappy-dev libbrotli-dev libcurl4-openssl-dev libssl-dev)
    # yajl is for building release 0.1.0, which the tests compare with.
    TEST_PACKAGES=(libcmocka-dev libyajl-dev attr datamash git ieee-data jq make man-db
        openssl rsync sqlite3 strace time vim zstd)
    PACKAGING_PACKAGES=(dpkg-dev file patchelf)
    LINT_PACKAGES=(clang-format clang-tidy git libcmocka-dev python3 shellcheck)
}

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
    say "$@"
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

# in_background COMMAND...: unlike a script's plain `&`, leaves the command open to Ctrl-C.
in_background() {
    (
        trap - INT
        "$@"
    ) &
}

# need_packages NAME...: installs those that are missing.
need_packages() {
    local name missing=() as_root=()
    if ! have apt-get; then
        say "this system has no apt-get; going on as if it had its equivalents of: $*"
        return
    fi
    for name; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] ||
            missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        have sudo || die "packages are missing; as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "installing ${missing[*]}"
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq
        -o DPkg::Lock::Timeout=300)
    "${apt[@]}" update || say "could not refresh the package lists; trying with the old ones"
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null ||
        die "could not install them; as root, run: apt-get install ${missing[*]}"
}

# Without conda, the same packages come from pip under its names, and Java from Debian. That leaves
# out the programs: the server for the tests of buckets, and DuckDB's command for the benchmark.
create_peers_with_pip() {
    need_packages python3-venv openjdk-17-jdk-headless && python3 -m venv "$PEERS" &&
        sed -E '/^(python|openjdk)=|^(duckdb-cli|minio-server)$/d; s/^python-//; s/-base$//
            s/=(.*)/==\1.*/' "$ROOT/tools/peers.txt" | "$PEERS/bin/pip" install -q -r /dev/stdin
}

create_peers() {
    local conda
    cmp -s "$ROOT/tools/peers.txt" "$PEERS/peers.txt" && return
    conda=$(type -P micromamba mamba conda | head -n 1) || true
    say "installing tools/peers.txt into $PEERS (about 2 GB, once)"
    rm -rf "$PEERS"
    if [[ -n $conda ]]; then
        "$conda" create -y -q -p "$PEERS" --override-channels -c conda-forge \
            --file "$ROOT/tools/peers.txt"
    else
        create_peers_with_pip
    fi >&2 && cp "$ROOT/tools/peers.txt" "$PEERS/peers.txt"
}

# Makes $PEERS, unless COLFS_ENV names one. Several scripts may ask at once.
need_peers() {
    if [[ -z ${COLFS_ENV:-} ]]; then
        (flock 9 && create_peers) 9>"$PEERS.lock"
    elif [[ ! -x $PEERS/bin/python ]]; then
        say "COLFS_ENV is $PEERS, which has no bin/python"
        return 1
    fi
}

# with_peers COMMAND...: keeps the environment's libraries and tools out of our own builds by
# putting it on PATH for one command only.
with_peers() {
    local java=()
    [[ -d $PEERS/lib/jvm ]] && java=("JAVA_HOME=$PEERS/lib/jvm")
    env "PATH=$PEERS/bin:$PATH" "${java[@]}" "$@"
}

# Sets SPARK_OPTIONS, with which CMake builds the connector against the peers' Spark.
find_spark() {
    local jars=("$PEERS"/lib/python3*/site-packages/pyspark/jars)
    SPARK_OPTIONS=("-DCOLFS_SPARK_JARS=${jars[0]}")
    [[ ! -x $PEERS/lib/jvm/bin/javac ]] || SPARK_OPTIONS+=("-DJAVA_HOME=$PEERS/lib/jvm")
}

# configure DIRECTORY [CMAKE_OPTION...]
configure() {
    local directory=$1 generator=${CMAKE_GENERATOR:-}
    shift
    [[ -z $generator ]] && have ninja && generator=Ninja
    CMAKE_GENERATOR=$generator cmake -S "$ROOT" -B "$ROOT/$directory" "$@" >/dev/null
}

# build DIRECTORY [TARGET]: shows the compiler's output only if it fails.
build() {
    local log=$ROOT/$1/build.log
    say "building in $1/"
    cmake --build "$ROOT/$1" --parallel "$(nproc)" --target "${2:-all}" >"$log" 2>&1 && return
    grep -v '^\[' "$log" >&2
    say "the build failed"
    return 1
}

# run_parts NAME...: runs the function part_NAME of each, even after a failure, and names those
# that failed.
run_parts() {
    local name began failed=()
    for name; do
        began=$SECONDS
        if "part_$name"; then
            say "$name passed in $((SECONDS - began)) s"
        else
            failed+=("$name")
        fi
    done
    ((${#failed[@]} == 0)) && return
    say "FAILED: ${failed[*]}"
    return 1
}

# choose_parts USAGE ALL [ARGUMENT...]: sets PARTS to the arguments, or else to the words of ALL.
choose_parts() {
    local usage=$1 all=$2 name
    shift 2
    for name; do
        if [[ $name == -h || $name == --help ]]; then
            echo "$usage"
            exit 0
        elif [[ " $all " != *" $name "* ]]; then
            echo "$usage" >&2
            exit 2
        fi
    done
    # shellcheck disable=SC2034
    read -r -a PARTS <<<"${*:-$all}"
}
