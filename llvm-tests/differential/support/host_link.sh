#!/usr/bin/env bash
# Stands in for clang-linker-wrapper, and runs only the host linker. clang puts the wrapper's own options first, and
# --linker-path is the last of them.
set -eu
until [[ $1 == --linker-path=* ]]; do shift; done
exec "${1#*=}" "${@:2}"
