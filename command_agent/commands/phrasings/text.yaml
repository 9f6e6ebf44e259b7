# How people ask for the text commands. docs/builtin-planner.md explains the notation.
text.combine:
  - combine [a.txt](lines) and [b.txt](other)
  - (<combine>|join) (<lines> (of|from|in)|(contents|text) of|) [a.txt](lines) (and|with|+|&|plus|followed by|,) [b.txt](other) (together|) {other=$other}
  - (<combine>|join) [a.txt](lines) (,|and) [b.txt](other) (,|) and [c.txt](third) {run=text.combine other=$third}
  - cat [a.txt](lines) (and|) [b.txt](other)
  - put [a.txt](lines) and [b.txt](other) together
  - <combine> {other=?}
  - (add|insert|<save>) (new|) (<word>|line|) ["text"](lines) ((as|on) (new|its own) line|) (to|at|on) (very|) (top|start|beginning) of [a.txt](other) {@edits=always}
  - (add|insert|<save>) (line|) ["text"](lines) as (new|) first line (of|in) [a.txt](other) {@edits=always}
  - prepend (line|) ["text"](lines) to [a.txt](other) {@edits=always}
  - (<combine>|join|) [b.txt](other) preceded by [a.txt](lines)
  - (put|stick) [b.txt](other) (after|below|under|underneath) [a.txt](lines)
  - (put|stick) [a.txt](lines) (before|above|on top of) [b.txt](other)
  - "[a.txt](lines) (plus|with) (one|) (closing|last|final|extra|more) line (reading|saying|:|) [\"text\"](other)"
  - (put|stick) [a.txt](lines) and [b.txt](other) (into|in) (one|single) (file|list)
  - (append|add) [b.txt](other) after [a.txt](lines)
  - "[a.txt](lines) + [b.txt](other)"
  - "... [a.txt](lines) (and|+|&|plus|followed by) (<lines> (of|from|in)|) [b.txt](other)"
  - "[a.txt](lines) (,|) (followed (directly|) by|and then) (all|) ((<lines>|text|contents|those|everything) (of|from|in)|) [b.txt](other)"
  - "... (into|in) (one|single) (list|file|)|(keep|keeping) (any|) <duplicates>"
  - "... with (no gap|nothing (in|) between (them|))|end to end|back to back|one after (other|another)"
  - '{@order=100 @merges @repeats @label="combine their lines"}'

text.replace:
  - replace [Monday](old) with [Friday](new) in [todo.txt](text)
  - (replace|swap|substitute|exchange|find and replace|swap out|replacing|swapping|substituting) (every|all|each|any|) ((occurrence|occurrences|instance|instances|mention|mentions) of|) (<word>|) [a](old) (in [a.txt](text)|) (with|by|->|=>|→|to) (<word>|) [b](new)
  - (change|switch|update|correct|amend|alter|fix|turn|changing|turning|switching) (every|all|each|any|) ((spelling|occurrence|occurrences|instance|instances|mention|mentions) of|) (<word>|) [a](old) (in [a.txt](text)|) (to|into|->|=>|→) (say|read|<word>|) [b](new)
  - (swap|swap out|switch|exchange) (every|all|each|any|) ((occurrence|occurrences|instance|instances|mention|mentions) of|) (<word>|) [a](old) (out|) (in [a.txt](text)|) for (<word>|) [b](new)
  - (wherever|everywhere|where) (it|[a.txt](text)) (now|currently|) (says|has|reads) [a](old) (,|) (it (ought to|needs to|must) (say|read)|put|write|use|make it|make it say|change (it|that) to|replace (it|that) with|it should (now|) (say|read|be)) [b](new) (instead|)
  - (every|all|each|) ((occurrence|occurrences|instance|instances|mention|mentions) of|<word>|) [a](old) (in [a.txt](text)|) (should (now|) (be|become|say|read)|becomes|has become|(should be|is|gets|to be|) ((replaced|swapped) (with|by|for)|(changed|turned|switched) (to|into))) [b](new)
  - (find|search for|look for) (every|all|each|) (<word>|) [a](old) (in [a.txt](text)|) (,|) and ((replace|swap|change) (it|them|each|each one|them all|) (with|for|to|by)|make it) [b](new)
  - and (every|all|) [a](old) (with|to|by|into) [b](new)
  - swap [a](old) for [b](new) (,|) and [c](also) for [d](then) {run=text.replace old=$also new=$then}
  - and [b](new) (instead of|in place of) [a](old)
  - substitute [b](new) for (every|all|each|) [a](old)
  - (use|put|write|say|it (says|reads)) [b](new) (instead of|in place of|rather than|wherever it (now|) says) [a](old)
  - "[a.txt](text) (should|must|needs to) (now|) (say|read) [b](new) (instead of|in place of|rather than|(wherever|everywhere|where) it (now|currently|) says) [a](old)"
  - replace with [b](new) (every|all|each|) [a](old)
  - "[a](old) (->|=>|→) [b](new)"
  - rename (every|all) [a](old) to [b](new)
  - "[a](old) (needs|has|is) to (be (changed to|replaced (with|by))|become) [b](new)"
  - "[a.txt](text) says [a](old) (where|when|but) it should (say|be|read) [b](new)"
  - (find and replace|find-and-replace|search and replace) ((in|on) [a.txt](text)|) (:|,|) [a](old) (to|with) [b](new)
  - (edit|update|modify|fix|correct|amend|change) [a.txt](text) so (that|) (every|each|) [a](old) (now|) (reads|says|is|becomes) [b](new)
  - "... (find|search) and replace"
  - "... (edit|update|modify|fix|correct|amend|revise|alter) [a.txt](text) (so|so that|by|to|)"
  - "... everywhere|throughout|all through|wherever it (appears|occurs)|globally"
  - "... ignoring case|ignore case|case-insensitive|case-insensitively|case insensitive|in any case {ignore_case=true}"
  - "... (,|.) (can|could) you (fix|update|change) (it|that)|(,|.|-) (please|) (fix|correct) (that|file)|every (time|occurrence)|each time|all (occurrences|of them)|every time it (appears|occurs)"
  - '{@order=105 @seen=old @edits=always @repeats @label="replace $old with $new"}'

text.find:
  - keep the lines containing [ERROR](pattern)
  - (about|containing|contain|contains|mentioning|mention|mentions|including|include|includes|saying|say|says|matching|match|matches|tagged|marked|flagged) (<word>|) [ERROR](pattern)
  - (each|) <lines> (that|which|) <containing> (<word>|) [ERROR](pattern) ((somewhere|anywhere|) in (them|it)|)
  - (with|has|have|having) (<word>|) [ERROR](pattern) (somewhere|anywhere|) (in|on) (them|it)
  - (with|has|have|having) (<word> [ERROR](pattern)|["ERROR"](pattern))
  - <lines> (in|of|from) [a.txt](lines) (that|which|) (with|has|have) [ERROR](pattern)
  - "[ERROR](pattern) <lines>"
  - (where|in which) (<word>|) [ERROR](pattern) (appears|occurs|shows up|comes up|is (mentioned|present|found))
  - (grep|search|scan|look|check|filter) (through|in|) ([a.txt](lines)|it|them|) for (<word>|) [ERROR](pattern)
  - grep [ERROR](pattern)
  - grep - v [ERROR](pattern) {invert=true}
  - <containing> (either|) [ERROR](a) or [WARN](b) {pattern="(?:$a|$b)" regex=true}
  - "[ERROR](a) or [WARN](b) <lines> {pattern=\"(?:$a|$b)\" regex=true}"
  - <containing> both [ERROR](pattern) and [disk](also) {run=text.find pattern=$also}
  - but not [ERROR](pattern) {invert=true}
  - <lines> (without|lacking|with no) (<word>|) [ERROR](pattern) (in (them|it)|) {invert=true}
  - (starting|start|starts|beginning|begin|begins) with [ERROR](word) {pattern=^$word regex=true}
  - (blank|empty) <lines>|blanks {pattern="^\s*$" regex=true}
  - (non-blank|non-empty|nonblank|nonempty) <lines> {pattern="^\s*$" regex=true invert=true}
  - (ending|end|ends) (with|in) [ERROR](word) {pattern="(?:$word)$$" regex=true}
  - <lines> (that|which) (lack|are missing) (<word>|) [ERROR](pattern) {invert=true}
  - (<word>|) [ERROR](pattern) (appears|occurs|shows up) (on|in) (it|them)
  - grep - c [ERROR](pattern) {run=text.count}
  - grep - i ["error"](pattern) {ignore_case=true}
  - "... match|matched|hits|(contain|contains|mention|mentions|have|has) it|search|grep {invert=false}"
  - "... (do|does|) <not> (match|(contain|mention|have) it) {invert=true}"
  - "... ignoring case|ignore case|case-insensitive|case-insensitively|case insensitive|(in|) any case|regardless of case {ignore_case=true}"
  - '{@order=110 @seen=pattern @negates=invert @noun @label="keep the lines with $pattern" @label.invert="drop the lines with $pattern"}'

text.case:
  - change it to [upper case](to)
  - (to|into) (all|) [uppercase](to)
  - make ([a.txt](text)|it|them) (all|) [uppercase](to)
  - "[uppercase](to) (all|) (text of|contents of|) ([a.txt](text)|it|them)"
  - '{@order=115 @label="change to $to case"}'

text.unique:
  - remove duplicate lines {@edits}
  - <dedupe> {@edits}
  - <deduped>|<distinct> (<lines>|values|)|each (<lines>|one|name|) (appears|is there|) (only|just|) once|once each|one of each
  - (each|every) (<distinct>|) (<lines>|name) (in|of|from) [a.txt](lines) (only|just|) once (only|)
  - (with|) (each|every) (<lines>|name) (appearing|listed) (only|just|) once
  - each <distinct> (<lines>|name) (only|just|) once|(so|so that) (each|every) (<lines>|one|name) (only|) (appears|shows up|is there|is listed) (only|just|) once
  - "... ignoring case|ignore case|case-insensitive|case-insensitively|case insensitive {ignore_case=true}"
  - '{@order=120 @per_row @label="remove duplicate lines"}'

text.sort:
  - sort the lines alphabetically
  - <sort>|<rank>|numerically {@not_after="reverse reversed"}
  - (<a-z>|<ascending>) {descending=false}
  - (<z-a>|<descending>) {descending=true}
  - put [a.txt](lines) <a-z> {descending=false}
  - put (it|them) <a-z> {descending=false}
  - sort - u {run=text.unique}
  - sort - r {descending=true}
  - "... , (keep|keeping|leave|leaving) (any|) <duplicates> (in|)"
  - "... (leave|leaving) (any|) <duplicates> in|<duplicates> and all"
  - "... in reverse (order|)|reverse|reversed|backwards {descending=true @near}"
  - '{@order=130 @label="sort the lines" @label.descending="sort the lines in reverse"}'

text.take:
  - keep the first [10](count) lines {last=false}
  - (first|top|opening|initial|(stop|cut (it|them|) off) after) [10](count) {last=false}
  - (last|final|bottom|closing) [10](count) {last=true}
  - head (- n|) [10](count)
  - tail (- n|) [10](count) {last=true}
  - (first|top) line {count=1 last=false}
  - (last|final) line {count=1 last=true}
  - lines (1|one) (to|through|-) [10](count)
  - '{@order=140 @blanks @once @positional @label="keep the first $count lines" @label.last="keep the last $count lines"}'

text.count:
  - count the words in [letter.txt](content) {unit=words}
  - <count>
  - <count> lines {unit=lines}
  - <count> words|(word|words) (count|total)|wordcount|wc -w|(how long|how big|length) (is|of) [a.txt](content) (,|) in words {unit=words @unfiltered}
  - (line|lines) (count|total)|wc -l|(how long|length) (is|of) [a.txt](content) (,|) in lines {unit=lines}
  - (character|char) count|<count> (characters|chars) {unit=characters @unfiltered}
  - (how long|how big|length|size) (is|of) [a.txt](content) (,|) in characters {unit=characters @unfiltered}
  - "... add up to|come to|long"
  - '{@order=150 @figure @blanks @label="count the $unit"}'

text.join:
  - join the lines with [", "](separator)
  - '{@order=160 @implicit @label="join the lines"}'

text.split:
  - split it at [","](separator)
  - '{@order=102 @implicit @label="split into lines"}'
