#!/usr/bin/env bash
# Usage: as-cpp.sh COMMAND...
# Runs the command with examples/stencils/NAME.cpp in place of each cases/NAME.fen.
set -euo pipefail
words=()
for word in "$@"; do
  [[ $word != */cases/*.fen ]] || word=$(dirname "$0")/../../examples/stencils/$(basename "$word" .fen).cpp
  words+=("$word")
done
exec "${words[@]}"
