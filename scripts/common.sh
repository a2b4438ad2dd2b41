# Sourced by the other scripts: finding or installing tools, and building. Nothing here writes to
# standard output or reads standard input, which belong to the command that is about to run.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
venv=${RWC_VENV:-$root/.venv}
missing=()

say() {
    echo "rwc: $*" >&2
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" </dev/null 2>&1) && return
    printf '%s\n' "$output" >&2
    return 1
}

# need PACKAGE COMMAND...: notes the Debian package as missing unless the command succeeds.
need() {
    "${@:2}" </dev/null >/dev/null 2>&1 || missing+=("$1")
}

need_build_tools() {
    need gcc command -v "${CC:-cc}"
    need libc6-dev "${CC:-cc}" -E -include stdio.h -x c /dev/null
    need cmake command -v cmake
    need make command -v make
    need pkg-config command -v pkg-config
    need re2c command -v re2c
    need lemon command -v lemon
    need protobuf-c-compiler command -v protoc-c
    need libprotobuf-c-dev pkg-config --exists libprotobuf-c
    need libjansson-dev pkg-config --exists jansson
    need libxxhash-dev pkg-config --exists libxxhash
}

need_test_tools() {
    need_build_tools
    need check pkg-config --exists check
    need python3-venv python3 -c 'import ensurepip, venv'
    need groff-base command -v groff
    need zsh command -v zsh
    need strace command -v strace
    need time env time --version
}

# Debian's gcc brings the sanitizers' runtimes with it, but its clang does not.
need_sanitizers() {
    if "${CC:-cc}" --version 2>/dev/null | grep -q clang; then
        need libclang-rt-dev "${CC:-cc}" -fsanitize=address,undefined -shared -shared-libsan \
            -x c /dev/null -o /dev/null
    fi
}

apt_install() {
    local as_root=()
    command -v apt-get >/dev/null || return
    if ((EUID != 0)); then
        command -v sudo >/dev/null || return
        as_root=(sudo)
    fi
    say "installing $*"
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600)
    # One broken source makes the update fail, and need not stop the installation.
    quietly "${apt[@]}" update || true
    quietly "${apt[@]}" install --yes --no-install-recommends "$@"
}

install_missing() {
    if ((${#missing[@]} > 0)) && ! apt_install "${missing[@]}"; then
        say "cannot install what is missing. On Debian or Ubuntu, run this as root:"
        echo "  apt-get install ${missing[*]}" >&2
        exit 3
    fi
    missing=()
}

# build FOLDER TARGETS [CMAKE_FLAG]...
build() {
    local folder=$1 targets cache=$1/CMakeCache.txt
    read -ra targets <<<"$2"
    mkdir -p "$folder"
    (
        flock 9 # A pipeline may start several of these scripts at once.
        # CMake refuses a cache that was copied from another place.
        if [[ -f $cache ]] && ! grep -qxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$cache"; then
            rm -rf "$cache" "$folder/CMakeFiles"
        fi
        say "building ${folder#"$root"/}/rwc"
        quietly cmake -S "$root" -B "$folder" "${@:3}" &&
            quietly cmake --build "$folder" --target "${targets[@]}" --parallel "$(nproc)"
    ) 9>"$folder/.lock" || {
        say "the build failed"
        exit 3
    }
}

# make_venv [REQUIREMENTS]: makes the virtual environment, or brings it up to date.
# shellcheck disable=SC2120
make_venv() {
    local wanted=$root/${1:-tests/requirements.txt} installed=$venv/requirements.txt
    if cmp -s "$wanted" "$installed" && "$venv/bin/python" -c '' 2>/dev/null; then
        return
    fi
    say "installing Python packages in $venv"
    quietly python3 -m venv "$venv"
    quietly "$venv/bin/python" -m pip install --requirement "$wanted"
    cp "$wanted" "$installed"
}

# Every pack in the repository, each of which must compile and pass its tests alone.
list_packs() {
    local path
    for path in "$root"/{stdrules,rules.d,examples}/*; do
        if [[ -n $(find "$path" -name '*.rw' -print -quit 2>/dev/null) ]]; then
            echo "${path#"$root"/}"
        fi
    done
}

# conclude PART...: names the parts that failed, and fails if there are any.
conclude() {
    local part
    for part in "$@"; do
        say "failed: $part"
    done
    (($# == 0))
}
