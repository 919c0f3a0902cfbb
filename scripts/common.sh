# shellcheck shell=bash
# Sourced by the scripts of this folder. Moves to the top of the checkout.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# Where scripts/install-dependencies puts tools that the system has no package of.
tools=${XDG_CACHE_HOME:-$HOME/.cache}/yonder-tools
PATH=$PATH:$tools/bin

have() {
    command -v "$1" >/dev/null
}

fail() {
    echo "$(basename "$0"): $*" >&2
    exit 1
}
