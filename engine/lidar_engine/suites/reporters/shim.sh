#!/bin/sh
# Stands first on PATH under the names of some programs, and starts the real one with a reporter.
# A variable alone would not do, since a script may set NODE_OPTIONS or PYTHONPATH itself.

name=${0##*/}
here=${0%/bin/*}

# It leaves PATH, or a version manager that looks for the system's program would find it again.
rest=$PATH:
kept=
while [ -n "$rest" ]; do
  folder=${rest%%:*}
  rest=${rest#*:}
  [ "$folder" = "$here/bin" ] || kept=$kept:$folder
done
PATH=${kept#:}

python_part=$here/python
node_part="--require \"$here/node/preload.cjs\""

restore_variables() {
  case $PYTHONPATH in
    "$python_part") unset PYTHONPATH ;;
    *"$python_part:"*) PYTHONPATH=${PYTHONPATH%%"$python_part:"*}${PYTHONPATH#*"$python_part:"} ;;
  esac
  case $NODE_OPTIONS in
    "$node_part") unset NODE_OPTIONS ;;
    *" $node_part"*) NODE_OPTIONS=${NODE_OPTIONS%%" $node_part"*}${NODE_OPTIONS#*" $node_part"} ;;
  esac
}

run_node_tests() {
  restore_variables
  # Node wants a destination for each reporter, and drops its usual reporter once one is named.
  given="$NODE_OPTIONS $*"
  is_added=
  for word do
    shift
    [ "$word" = --watch ] || set -- "$@" "$word"
    if [ "$word" = --test ] && [ -z "$is_added" ]; then
      is_added=yes
      set -- "$@" "--test-reporter=$here/node/node_test.mjs" --test-reporter-destination=stdout
      case $given in
        *--test-reporter-destination*) ;;
        *--test-reporter*) set -- "$@" --test-reporter-destination=stdout ;;
        *) set -- "$@" --test-reporter=tap --test-reporter-destination=stdout ;;
      esac
    fi
  done
  exec node "$@"
}

run_cargo_tests() {
  restore_variables
  # An old failure in one test program must not hide the others.
  is_added=
  case " $* " in *" --no-fail-fast "*) is_added=yes ;; esac
  for word do
    shift
    set -- "$@" "$word"
    if [ "$word" = test ] && [ -z "$is_added" ]; then
      is_added=yes
      set -- "$@" --no-fail-fast
    fi
  done
  exec cargo "$@"
}

case $name in
  node)
    case $1 in
      -* | *tsx*) case " $* " in *" --test "*) run_node_tests "$@" ;; esac ;;
    esac
    case $NODE_OPTIONS in
      *"$node_part"*) ;;
      *) export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }$node_part" ;;
    esac
    ;;
  go)
    if [ "$1" = test ] || [ "$1 $3" = "-C test" ]; then
      restore_variables
      exec "$here/own-python" -I -S "$here/python/lidar_harness_go.py" "$@"
    elif [ "$1" = run ] || [ "$1" = tool ]; then
      # Go puts itself first on such a program's PATH, so only a variable keeps its tests from the cache.
      GOFLAGS="-count=1 $(go env GOFLAGS)"
      export GOFLAGS
    fi
    ;;
  cargo)
    case "$1 $2" in "test "* | [+-]*" test") run_cargo_tests "$@" ;; esac
    ;;
  *)
    case :$PYTHONPATH: in
      *":$python_part:"*) ;;
      *) export PYTHONPATH="$python_part${PYTHONPATH:+:$PYTHONPATH}" ;;
    esac
    ;;
esac
exec "$name" "$@"
