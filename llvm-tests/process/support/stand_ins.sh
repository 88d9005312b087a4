# Stand-ins for the tools that offlink runs, with which a test decides the order of events in a link.

# Repeats a command until it succeeds. The limit only ends a test that would otherwise hang.
wait_until() {
  local deadline=$((SECONDS + 180))
  until "$@"; do
    if ((SECONDS > deadline)); then
      echo "gave up waiting for: $*" >&2
      return 1
    fi
    sleep 0.05
  done
}

# replace_tool TOOL FUNCTION [VERSION_FUNCTION]
# Writes the program toolkit/bin/TOOL, which calls FUNCTION with its arguments. VERSION_FUNCTION, or else the real
# tool, answers `--version`. Both functions can use `wait_until`, `real_tool` and `output_file`.
replace_tool() {
  mkdir -p toolkit/bin
  cat >"toolkit/bin/$1" <<EOF
#!/bin/bash
set -e
REAL_TOOL=$(type -P "$1")
$(declare -f wait_until real_tool output_file "${@:2}")
if [[ \$1 == --version ]]; then ${3:-real_tool} "\$@"; else $2 "\$@"; fi
EOF
  chmod +x "toolkit/bin/$1"
}

# In a stand-in, runs the tool that it replaces.
real_tool() {
  "$REAL_TOOL" "$@"
}

# Prints the output file that a tool's arguments name.
output_file() {
  while [[ $1 != -o && $1 != --output-file ]]; do
    shift
  done
  echo "$2"
}
