# How people ask for the text commands. docs/builtin-planner.md explains the notation.
text.combine:
  - combine [a.txt](lines) and [b.txt](other)
  - (<combine>|join) (<lines> (of|from|in)|contents of|) [a.txt](lines) (and|with|+|&|plus|followed by|,) [b.txt](other) (together|) {other=$other}
  - (<combine>|join) [a.txt](lines) (,|and) [b.txt](other) (,|) and [c.txt](third) {run=text.combine other=$third}
  - cat [a.txt](lines) (and|) [b.txt](other)
  - put [a.txt](lines) and [b.txt](other) together
  - <combine> {other=?}
  - "... [a.txt](lines) (and|+|&|plus|followed by) (<lines> (of|from|in)|) [b.txt](other)"
  - "[a.txt](lines) (followed by|and then) (<lines> (of|from|in)|) [b.txt](other)"
  - "... (into|in) (one|single) (list|file|)|(keep|keeping) (any|) <duplicates>"
  - '{@order=100 @merges @repeats @label="combine their lines"}'

text.replace:
  - replace [Monday](old) with [Friday](new) in [todo.txt](text)
  - (replace|swap|substitute|find and replace|swap out|replacing) (every|all|each|any|) ((occurrence|occurrences|instance|instances|mention|mentions) of|) (<word>|) [a](old) (in [a.txt](text)|) (with|by|->|=>|→|to) (<word>|) [b](new)
  - (change|switch|update|correct|turn|changing) (every|all|each|any|) ((spelling|occurrence|occurrences|instance|instances|mention|mentions) of|) (<word>|) [a](old) (in [a.txt](text)|) (to|into|->|=>|→) (say|read|<word>|) [b](new)
  - (swap|swap out|switch|exchange) (every|all|each|any|) ((occurrence|occurrences|instance|instances|mention|mentions) of|) (<word>|) [a](old) (out|) (in [a.txt](text)|) for (<word>|) [b](new)
  - (wherever|everywhere|where) (it|[a.txt](text)) says [a](old) (,|) (put|write|make it|make it say|change it to|replace it with|it should say) [b](new) (instead|)
  - (every|all|each|) [a](old) (in [a.txt](text)|) (should (be|become|say|read)|should be (changed to|replaced (with|by))|becomes|(replaced|swapped) (with|by|for)|(changed|turned) (to|into)) [b](new)
  - (find|search for|look for) (every|all|each|) (<word>|) [a](old) (in [a.txt](text)|) (,|) and (replace|swap|change) (it|them|each|) (with|for|to|by) [b](new)
  - and [a](old) (with|to) [b](new)
  - (use|put|write|say) [b](new) (instead of|in place of|rather than|wherever it (now|) says) [a](old)
  - "... (find|search) and replace"
  - "... (edit|update|modify|fix) [a.txt](text) (so|so that|by|to|)"
  - "... everywhere|throughout|all through|wherever it (appears|occurs)|globally"
  - "... ignoring case|ignore case|case-insensitive|case-insensitively|case insensitive|in any case {ignore_case=true}"
  - '{@order=105 @seen=old @edits=always @repeats @label="replace $old with $new"}'

text.find:
  - keep the lines containing [ERROR](pattern)
  - (about|containing|contain|contains|mentioning|mention|mentions|including|include|includes|saying|say|says|matching|match|matches|tagged|marked|flagged) (<word>|) [ERROR](pattern)
  - <lines> (that|which|) <containing> (<word>|) [ERROR](pattern) (in (them|it)|)
  - (with|has|have|having) (<word>|) [ERROR](pattern) (in (them|it)|on them)
  - (with|has|have|having) (<word> [ERROR](pattern)|["ERROR"](pattern))
  - <lines> (in|of|from) [a.txt](lines) (that|which|) (with|has|have) [ERROR](pattern)
  - "[ERROR](pattern) <lines>"
  - (where|in which) (<word>|) [ERROR](pattern) (appears|occurs|shows up)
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
  - "... ignoring case|ignore case|case-insensitive|case-insensitively|case insensitive {ignore_case=true}"
  - '{@order=120 @label="remove duplicate lines"}'

text.sort:
  - sort the lines alphabetically
  - <sort>|numerically
  - (<a-z>|<ascending>) {descending=false}
  - (<z-a>|<descending>) {descending=true}
  - put [a.txt](lines) <a-z> {descending=false}
  - put (it|them) <a-z> {descending=false}
  - "... , (keep|keeping|leave|leaving) (any|) <duplicates> (in|)"
  - "... in reverse (order|)|reverse|reversed|backwards {descending=true @near}"
  - '{@order=130 @label="sort the lines" @label.descending="sort the lines in reverse"}'

text.take:
  - keep the first [10](count) lines
  - (first|top|opening) [10](count)
  - (last|final|bottom) [10](count) {last=true}
  - head (- n|) [10](count)
  - tail (- n|) [10](count) {last=true}
  - (first|top) line {count=1}
  - (last|final) line {count=1 last=true}
  - '{@order=140 @positional @label="keep the first $count lines" @label.last="keep the last $count lines"}'

text.count:
  - count the words in [letter.txt](content) {unit=words}
  - <count>
  - <count> lines {unit=lines}
  - <count> words|(word|words) (count|total)|wordcount|wc -w|(how long|how big|length) (is|of) [a.txt](content) (,|) in words {unit=words @unfiltered}
  - (line|lines) (count|total)|wc -l|(how long|length) (is|of) [a.txt](content) (,|) in lines {unit=lines}
  - (character|char) count|<count> (characters|chars) {unit=characters @unfiltered}
  - "... add up to|come to|long"
  - '{@order=150 @figure @label="count the $unit"}'

text.join:
  - join the lines with [", "](separator)
  - '{@order=160 @implicit @label="join the lines"}'

text.split:
  - split it at [","](separator)
  - '{@order=102 @implicit @label="split into lines"}'
