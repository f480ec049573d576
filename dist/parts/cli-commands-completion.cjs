"use strict";const e=require("../pipe.cjs");function t({usage:e,choices:t}){let n=/<(.*)>/.exec(e)?.[1];if(n!==void 0)return t??(n===`dir`?`folder`:/file|path/.test(n)?`file`:`text`)}function n(n,r){let i=e.flagSections(r).flatMap(e=>e.flags).map(n=>({long:e.longName(n),short:/^-(\w),/.exec(n.usage)?.[1],description:n.description,value:t(n)})),a={long:`help`,short:`h`,description:`show the help`,value:void 0},o=e.operandOf(r);return{name:n,summary:r.summary,flags:[...i,a],operand:o&&(o.choices??`file`)}}const r=({long:e,short:t})=>[...t?[`-${t}`]:[],`--${e}`],i=e=>`'${e.replaceAll(`'`,`'\\''`)}'`;function a(e){return e===`file`?`compopt -o default 2>/dev/null`:e===`folder`?`compopt -o dirnames 2>/dev/null`:typeof e==`object`?`COMPREPLY=($(compgen -W ${i(e.join(` `))} -- "$word"))`:`:`}function o({name:e,flags:t,operand:n}){return`    ${e})
      case $before in
${t.flatMap(e=>e.value?`        ${r(e).join(`|`)}) ${a(e.value)}; return ;;
`:[]).join(``)}      esac
      if [[ $word == -* ]]; then ${a(t.flatMap(r))}; else ${a(n)}; fi ;;
`}function s(e){return typeof e==`object`?`:value:(${e.join(` `)})`:{file:`:file:_files`,folder:`:folder:_files -/`,text:`:value: `}[e]}function c({name:e,flags:t,operand:n}){return`    ${e}) _arguments -S${[...t.flatMap(e=>r(e).map(t=>`*${t}${e.value?t.startsWith(`--`)?`=`:`+`:``}[${e.description.replace(/[[\]\\]/g,`\\$&`)}]${e.value?s(e.value):``}`)),...n?[`*${s(n)}`]:[]].map(e=>` \\
      ${i(e)}`).join(``)} ;;
`}const l=e=>`'${e.replace(/['\\]/g,`\\$&`)}'`;function u({name:e,summary:t,flags:n,operand:r}){let i=`complete -c rollstamp -n '__rollstamp_runs ${e}'`,a=typeof r==`object`?` -a ${l(r.join(` `))}`:``;return[`complete -c rollstamp -n 'test (count (commandline -opc)) = 1' -a ${e} -d ${l(t)}`,...r===`file`?[]:[`${i} -f${a}`],...n.map(({long:e,short:t,description:n,value:r})=>`${i}${t?` -s ${t}`:``} -l ${e}${typeof r==`object`?` -x -a ${l(r.join(` `))}`:r?{file:` -r -F`,folder:` -x -a '(__fish_complete_directories)'`,text:` -x`}[r]:``} -d ${l(n)}`)]}const d={bash:function(t){let n=t.map(({name:e})=>e);return`_rollstamp() {
  local word=\${COMP_WORDS[COMP_CWORD]} before=\${COMP_WORDS[COMP_CWORD-1]} command=${e.DEFAULT_COMMAND}
  COMPREPLY=()
  # Bash makes three words of --flag=value.
  if [[ $word == = ]]; then word=; elif [[ $before == = ]]; then before=\${COMP_WORDS[COMP_CWORD-2]}; fi
  if [[ $COMP_CWORD == 1 && $word != -* ]]; then
    ${a(n)}
    ${a(`file`)}
    return 0
  fi
  case \${COMP_WORDS[1]} in ${n.join(`|`)}) command=\${COMP_WORDS[1]} ;; esac
  case $command in
${t.map(o).join(``)}  esac
}
complete -F _rollstamp rollstamp
`},zsh:function(t){return`#compdef rollstamp
_rollstamp() {
  local command=${e.DEFAULT_COMMAND}
  local -a names=(${t.map(({name:e,summary:t})=>`
    ${i(`${e}:${t}`)}`).join(``)}
  )
  if (( CURRENT == 2 )) && [[ $PREFIX != -* ]]; then
    _describe command names || _files
    return
  fi
  case $words[2] in
    ${t.map(({name:e})=>e).join(`|`)}) command=$words[2]; shift words; (( CURRENT-- )) ;;
  esac
  case $command in
${t.map(c).join(``)}  esac
}
# This file works from a folder of $fpath, and with source.
if [[ $funcstack[1] == _rollstamp ]]; then _rollstamp "$@"; else compdef _rollstamp rollstamp; fi
`},fish:function(t){return`function __rollstamp_runs
    set -l first (commandline -opc)[2]
    contains -- "$first" ${t.map(({name:e})=>e).join(` `)}; or set first ${e.DEFAULT_COMMAND}
    test $first = $argv[1]
end
${t.flatMap(u).join(`
`)}
`}};exports.completion=function(t){return{summary:`print the completion script for a shell`,operand:{usage:`<shell>`,description:`the shell`,choices:Object.keys(d)},flags:[],groups:[],formats:[],examples:[`source <(rollstamp completion bash)`,`source <(rollstamp completion zsh)`,`rollstamp completion fish | source`],async run({paths:[r]}){return{output:function(e,t){let r=t.flatMap(([e,t])=>t.hidden?[]:n(e,t));return d[e](r)}(r,await e.loadCommands(t)),diagnostics:[],status:0}}}};