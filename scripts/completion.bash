# Bash completion for numaprof. Commands and options come from its own --help.
# shellcheck shell=bash

_numaprof_words() {
  mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_numaprof() {
  local cur prev words cword
  _init_completion || return
  local command=${words[1]} i

  if ((cword == 1)); then
    _numaprof_words "$("${words[0]}" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p') --help --version"
    return
  fi
  for ((i = 2; i < cword; i++)); do
    if [[ $command =~ ^(record|run|tune)$ && ${words[i]} == -- ]]; then
      _command_offset $((i + 1))
      return
    fi
  done

  case $command,$prev in
    export,--format) _numaprof_words "pprof callgrind folded perfetto nprof" ;;
    dump,--format | doctor,--format | tune,--format) _numaprof_words "text json" ;;
    *,--format) _numaprof_words "text json csv" ;;
    *,--sampler) _numaprof_words "auto pebs ibs timer" ;;
    *,--metric) _numaprof_words "cost remote_cost samples remote_samples stores" ;;
    *,-o | *,--output | *,--plan | *,--html | *,--topology | *,--cgroup) _filedir ;;
    *)
      if [[ $cur == -* ]]; then
        _numaprof_words "$("${words[0]}" "$command" --help-all 2>/dev/null |
          sed -n 's/^  \(-., \)\?\(--[a-z0-9-]\+\).*/\2/p')"
      elif [[ $command == attach || $command == apply || $command == top ]]; then
        _pids
      elif [[ $command =~ ^(record|run|tune|import)$ ]]; then
        _filedir
      else
        _filedir nprof
      fi
      ;;
  esac
}

complete -F _numaprof numaprof
