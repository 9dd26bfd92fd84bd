#!/usr/bin/env bash
# Usage: as-cpp.sh COMMAND...
# Runs the command with examples/stencils/NAME.cpp in place of each cases/NAME.fen.
set -euo pipefail
words=()
for word in "$@"; do
  [[ $word != */cases/*.fen ]] || word=$(dirname "$0")/../../examples/stencils/$(basename "$word" .fen).cpp
  words+=("$word")
done
if [[ ${words[*]} == *.fen\ * || ${words[*]} == *.fen ]]; then
  echo "as-cpp.sh: a program has no C++ twin in: $*" >&2
  exit 99
fi
exec "${words[@]}"
