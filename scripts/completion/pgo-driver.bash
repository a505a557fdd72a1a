# shellcheck shell=bash
# Completion for pgo-driver. Commands, options and findings come from the program itself.
_pgo_driver() {
  local program=${COMP_WORDS[0]} command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]} choices=""
  if ((COMP_CWORD == 1)); then
    choices="--help --version $("$program" --help | sed -n '/^Subcommands:/I,/^$/s/^  \([a-z]\+\) .*/\1/p')"
  elif [[ $word == -* ]]; then
    choices=$("$program" "$command" --help 2> /dev/null | sed -n 's/^ *\(-[a-zA-Z], *\)\?\(--[a-z-]*\).*/\2/p')
  elif [[ $command == explain ]]; then
    choices=$("$program" explain | cut -d ' ' -f 1)
  elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == "$command" ]]; then
    choices=$("$program" "$command" --help 2> /dev/null | sed -n 's/.*or one of: //p' | tr -d ,)
  fi
  # shellcheck disable=SC2207  # the choices hold no spaces
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _pgo_driver pgo-driver
