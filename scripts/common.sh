# shellcheck shell=bash
# What the scripts share: installing, building and running named parts. Their own messages go to stderr.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/build/venv
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$CMAKE_BUILD_PARALLEL_LEVEL}

say() {
    echo "== $*" >&2
}

fail() {
    echo "error: $*" >&2
    exit 1
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        echo "$output" >&2
        fail "this failed: $*"
    }
}

# Installs those of the Debian packages that are missing. Without apt it names them, and hopes that they are there.
need() {
    if ! command -v apt-get >/dev/null; then
        say "This needs your system's equivalents of Debian's $*"
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || fail "as root, please run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "Installing with apt: ${missing[*]}"
    # One unreachable source fails the update, though the others may well have the packages.
    "${as_root[@]}" apt-get update -qq >&2 || true
    quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 \
        install -y --no-install-recommends "${missing[@]}"
}

# Installs Python packages into the checkout's own environment.
need_python() {
    if [[ ! -x $venv/bin/pip ]]; then
        need python3-venv python3-dev
        # Debian's own Python comes first, since its headers are the ones just installed.
        PATH=/usr/bin:$PATH python3 -m venv "$venv"
    fi
    say "Installing with pip, into build/venv: $*"
    quietly "$venv/bin/pip" install "$@"
}

# Makes build/torch, a Python with PyTorch and its libraries of models, unless it was made from the present recipe.
need_torch() {
    local prefix=$root/build/torch recipe=$root/tests/python/environment.yml
    ! cmp -s "$recipe" "$prefix/environment.yml" || return 0
    command -v micromamba >/dev/null || fail "this needs micromamba, to install PyTorch"
    say "Installing with micromamba, into build/torch: tests/python/environment.yml"
    quietly micromamba create --yes --prefix "$prefix" --file "$recipe"
    cp "$recipe" "$prefix"
}

# What the library and the command line are built with.
need_compiler() {
    need g++ cmake ninja-build opencl-clhpp-headers libcli11-dev
}

# PoCL runs OpenCL on the CPU.
need_pocl() {
    need ocl-icd-libopencl1 pocl-opencl-icd
}

# What the tests are built with. ccache lets builds that differ only in how they link share their objects.
need_test_tools() {
    need_compiler
    need ccache libgtest-dev googletest librapidcheck-dev
    export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$root
}

# need_cross_compiler TRIPLE
need_cross_compiler() {
    need_test_tools
    need "g++-$1" qemu-user
}

need_jdk() {
    command -v javac >/dev/null || need default-jdk-headless
}

# configure NAME [CMAKE_ARGUMENT...] sets up build/NAME.
configure() {
    local name=$1
    shift
    quietly cmake -S "$root" -B "$root/build/$name" -G Ninja "$@"
}

# build NAME [TARGET...] brings build/NAME up to date.
build() {
    local name=$1
    shift
    say "Building build/$name"
    if [[ -t 2 ]]; then
        cmake --build "$root/build/$name" --target "${@:-all}" >&2
    else
        quietly cmake --build "$root/build/$name" --target "${@:-all}"
    fi
}

# build_host [TARGET...] builds for this machine with both back ends and the tests, and readies PoCL.
build_host() {
    need_test_tools
    need_pocl
    # PoCL would otherwise compile each kernel again for each size of work-group.
    export POCL_WORK_GROUP_SPECIALIZATION=0
    configure host -DNORMKIT_OPENCL=ON -DNORMKIT_TESTS=ON -DNORMKIT_BENCHMARKS=OFF
    build host "$@"
}

# Leaves an importable package in build/host/python.
build_python_module() {
    build_host normkit_c
    need_python nanobind
    configure host -DNORMKIT_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python"
    build host normkit_python
}

# test_in NAME [CTEST_ARGUMENT...] runs the tests of build/NAME.
test_in() {
    ctest --test-dir "$root/build/$1" --output-on-failure --no-tests=error --timeout 900 "${@:2}"
}

# run_sample COMMAND... gives the bundled sample to a `normkit run` command, which fails unless it matches PyTorch.
run_sample() {
    local sample=examples/sample
    "$@" batch $sample/input.npy --mean $sample/mean.npy --variance $sample/variance.npy --gamma $sample/gamma.npy \
        --beta $sample/beta.npy --epsilon 1e-5 --activation relu --expect $sample/expected.npy
}

# both FUNCTION calls it with 0 and with 1, side by side, and fails if either does.
both() {
    local first second
    "$1" 0 &
    first=$!
    "$1" 1 &
    second=$!
    wait "$first" || { wait "$second"; false; }
    wait "$second"
}

# The CPU time of this shell's finished children.
cpu_seconds() {
    sed 's/.*) //' /proc/$$/stat | awk -v ticks="$(getconf CLK_TCK)" '{ print int(($14 + $15) / ticks) }'
}

# run_parts "ALL PARTS" [PART...] calls part_<name> for the parts named, or else for all, and reports how each went.
run_parts() {
    local all part status start cpu_start failed=0 report=()
    read -ra all <<<"$1"
    shift
    (($# > 0)) || set -- "${all[@]}"
    for part in "$@"; do
        [[ " ${all[*]} " == *" $part "* ]] || fail "usage: $0 [PART...], where the parts are: ${all[*]}"
    done
    for part in "$@"; do
        say "$part"
        start=$SECONDS
        cpu_start=$(cpu_seconds)
        # Bash ignores -e in whatever is tested by `if` or `||`, so the status is collected without either.
        set +e
        (
            set -e
            cd "$root"
            "part_$part"
        )
        status=$?
        set -e
        ((status == 0)) && status=passed || status=FAILED failed=1
        report+=("$(printf '%-12s %s %5d s %5d s of CPU' "$part" "$status" $((SECONDS - start)) \
            $(($(cpu_seconds) - cpu_start)))")
    done
    printf '%s\n' "" "${report[@]}"
    return "$failed"
}
