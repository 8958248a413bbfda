# shellcheck shell=bash
# Installs the tools that the other scripts need. They source it from the repository's root.

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs those of the named Debian packages that are missing.
need_packages() {
    local package missing=()
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian. Going on in the hope that these are installed: ${missing[*]}" >&2
        return 0
    fi
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

need_device_compiler() {
    need_packages gcc libc6-dev clang-22 clang-tools-22 lld-22 llvm-22 libclc-22
}

# Points BARECL_ROCM at AMD's runtime and a recent kernel's headers, which tests use as oracles.
need_rocm() {
    [ -z "${BARECL_ROCM:-}" ] || return 0
    local packages=(hip-runtime-amd=6.3.3 rocr-runtime=6.3.3 rocm-device-libs kernel-headers_linux-64=6.12)
    local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/barecl/rocm
    if [ "$(cat "$prefix/installed" 2>/dev/null)" != "${packages[*]}" ]; then
        if ! command -v micromamba >/dev/null; then
            echo "*** micromamba is missing, so the tests against AMD's runtime and headers are LEFT OUT." >&2
            [ "${CI:-}" != true ]
            return
        fi
        rm -rf "$prefix"
        micromamba create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "${packages[@]}"
        echo "${packages[*]}" >"$prefix/installed"
    fi
    export BARECL_ROCM=$prefix
}
