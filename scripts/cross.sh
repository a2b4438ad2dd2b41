# Sourced after common.sh: building for a system other than this one, with the libraries that rwc
# needs compiled from Debian's sources. All of it stays in build-ports.
# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh sets root.

ports=$root/build-ports
sources=$ports/sources
venv=$ports/venv
# The wheel runs on this glibc and later ones.
oldest_glibc=2.17

need_cross_tools() {
    need_build_tools
    need git command -v git
    need ninja-build command -v ninja
    need dpkg-dev command -v dpkg-source
    need python3-venv python3 -c 'import ensurepip, venv'
}

# apt-get's list of source packages is kept here, so that the system's settings stay as they are.
fetch_sources() (
    [[ -f $sources/fetched ]] && return
    say "fetching the sources of the libraries"
    rm -rf "$sources"
    mkdir -p "$sources"/apt/{parts,lists/partial}
    cd "$sources" || return
    for list in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
        [[ -f $list ]] || continue
        sed -E 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$list" >"apt/parts/${list##*/}"
    done
    apt=(apt-get -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$PWD/apt/parts"
        -o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt" -o Acquire::Retries=0)
    "${apt[@]}" update >apt/update.log 2>&1 || true # Another vendor's source may be broken.
    quietly "${apt[@]}" source jansson protobuf-c xxhash check
    for name in jansson protobuf-c xxhash check; do
        mv "$name"-*/ "$name"
    done
    touch fetched
)

# wrap NAME WORD...: makes a program of a command, since CMake takes one word for a tool.
wrap() {
    printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' "${@:2}")" >"$prefix/bin/$1"
    chmod +x "$prefix/bin/$1"
}

# use_zig TARGET. Unless told not to, zig adds UBSan and debug information.
use_zig() {
    local zig=("$venv"/lib/python3*/site-packages/ziglang/zig)
    export ZIG_GLOBAL_CACHE_DIR=$ports/zig-cache ZIG_LOCAL_CACHE_DIR=$ports/zig-cache
    wrap cc "${zig[0]}" cc -target "$1" -fno-sanitize=undefined -g0
    wrap ar "${zig[0]}" ar
    wrap ranlib "${zig[0]}" ranlib
    export CC=$prefix/bin/cc
    AR=$prefix/bin/ar
    toolchain+=("-DCMAKE_AR=$AR" "-DCMAKE_RANLIB=$prefix/bin/ranlib")
}

# use_gcc TRIPLE SYSTEM
use_gcc() {
    export CC=$1-gcc
    AR=$1-ar
    toolchain+=("-DCMAKE_SYSTEM_NAME=$2")
}

# use_port PORT: sets the compiler, `prefix` for its libraries, and `toolchain` to CMake's flags.
use_port() {
    prefix=$ports/$1-libraries
    toolchain=()
    mkdir -p "$prefix"/{bin,include,lib/pkgconfig}
    export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig PKG_CONFIG_PATH='' CMAKE_GENERATOR=Ninja
    case $1 in
    arm) use_gcc aarch64-linux-gnu Linux ;;
    windows) use_gcc x86_64-w64-mingw32 Windows ;;
    wheel) use_zig "$(uname -m)-linux-gnu.$oldest_glibc" ;;
    macos)
        use_zig aarch64-macos.11.0
        # CMake insists on knowing this tool, which only installing would run.
        toolchain+=(-DCMAKE_SYSTEM_NAME=Darwin -DCMAKE_INSTALL_NAME_TOOL=false)
        ;;
    esac
}

# describe MODULE [LINKER_FLAG]...: for pkg-config.
describe() {
    printf '%s\n' "prefix=$prefix" "libdir=$prefix/lib" "Name: $1" "Description: $1" "Version: 0" \
        "Cflags: -I$prefix/include" "Libs: -L$prefix/lib ${*:2}" >"$prefix/lib/pkgconfig/$1.pc"
}

# build_archive NAME [CMAKE_FLAG]...: by the library's own CMake project.
build_archive() {
    quietly cmake -S "$sources/$1" -B "$prefix/$1" "${toolchain[@]}" "${@:2}" \
        -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_C_VISIBILITY_PRESET=hidden \
        -DCMAKE_POLICY_DEFAULT_CMP0063=NEW
    quietly cmake --build "$prefix/$1" --target "$1"
    cp "$prefix/$1"/*/"lib$1.a" "$prefix/lib"
}

# As archives, for the port in use.
build_libraries() {
    [[ -f $prefix/lib/pkgconfig/libxxhash.pc ]] && return
    build_archive jansson -DCMAKE_BUILD_TYPE=MinSizeRel -DJANSSON_BUILD_DOCS=OFF \
        -DJANSSON_EXAMPLES=OFF -DJANSSON_WITHOUT_TESTS=ON
    cp "$prefix"/jansson/include/jansson{,_config}.h "$sources/xxhash/xxhash.h" "$prefix/include"
    # protobuf-c's project would build its compiler too, and its runtime is one file.
    install -Dt "$prefix/include/protobuf-c" "$sources/protobuf-c/protobuf-c/protobuf-c.h"
    quietly "$CC" -O2 -DNDEBUG -fPIC -fvisibility=hidden -o "$prefix/protobuf-c.o" \
        -c "$sources/protobuf-c/protobuf-c/protobuf-c.c"
    "$AR" rcs "$prefix/lib/libprotobuf-c.a" "$prefix/protobuf-c.o"
    local name
    for name in jansson protobuf-c xxhash; do
        install -m 644 -Dt "$prefix/share/licenses/$name" "$sources/$name/LICENSE"
    done
    describe jansson -ljansson
    describe libprotobuf-c -lprotobuf-c
    describe libxxhash
}

build_check() {
    [[ -f $prefix/lib/pkgconfig/check.pc ]] && return
    build_archive check -DBUILD_TESTING=OFF -DCMAKE_C_FLAGS=-D__USE_MINGW_ANSI_STDIO=1
    cp "$prefix"/check/{check_stdint.h,src/check.h} "$prefix/include"
    describe check -lcheck -lm -lpthread
}
