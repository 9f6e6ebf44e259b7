# How people ask for the file commands. docs/builtin-planner.md explains the notation.
file.read:
  - read out [notes.txt](path)
  - '{@order=0 @implicit @label="read $path"}'

file.write:
  - write ["back at three"](content) to [status.txt](path)
  - (<save>|jot down|note down|write down) (<word>|line|message|sentence|note|) ["text"](content) (in (new|) (<file>|) (<called>|) [a.txt](path)|)
  - (<make>|<save>|start|new) (new|) (<file>|) (<called>|) [a.txt](path) (that|which|) (just|only|) (says|saying|reads|reading|containing|contains|with) (just|only|) (<word>|line|single line|message|content|contents|) (:|) ["text"](content)
  - (make [a.txt](path) say|set (contents|text) of [a.txt](path) to) ["text"](content)
  - (overwrite|replace contents of) [a.txt](path) with (just|only|) (<word>|line|) ["text"](content)
  - '{@order=200 @implicit @label="write $path"}'

file.append:
  - append ["call Ada"](content) to [todo.txt](path)
  - (append|add|tack|tack on) (new|) (<word>|line|entry|note|item|) (saying|that says|reading|:|) ["text"](content) ((as|on) (new|last|final|its own) line|) (to|onto|on to) (<file>|) [a.txt](path)
  - (at|to) (very|) (end|bottom) of [a.txt](path) (,|) (add|append|write|put) (new|) (<word>|line|) ["text"](content)
  - (add|tack|<save>|paste|copy) (all|) (<lines> (from|of|in)|(contents|text) of|everything in|) [b.txt](content) (to|onto|on to|on|at) (very|) (end|bottom) of [a.txt](path)
  - cat [b.txt](content) >> [a.txt](path)
  - (add|append|write|put) (new|one more|another|) line (to|at|in|on) (very|) (end|bottom) of [a.txt](path) (:|,|saying) ["text"](content)
  - "[a.txt](path) needs (new|one more|another|) line (at (very|) (end|bottom)|) (:|,|saying) [\"text\"](content)"
  - (append|add|tack|<save>) (new|) (<word>|line|entry|note|item|) (saying|that says|reading|:|) ["text"](content) ((as|on) (new|last|final|its own) line|) (to|onto|on to|on|at) (very|) (end|bottom) of [a.txt](path)
  - (append|add) (new|) line (to|at) ((very|) (end|bottom) of|) [a.txt](path) (saying|that says|reading|:) ["text"](content)
  - (append|add) ["text"](content) as (new|last|final|new last) line (of|in|to) [a.txt](path)
  - (append|add) ((new|extra|) line|) to [a.txt](path) (:|that (says|reads)|saying|reading) (line|) ["text"](content)
  - append (["text"](content)|)
  - (add|tack|<save>) (<it>|<them>|) (to|onto|on to|at) (very|) (end|bottom) of [a.txt](path)
  - "... (to|onto|at) (very|) (end|bottom) of [a.txt](path)"
  - "... (as|on) (new|last|final|its own) line|at (very|) (end|bottom)"
  - '{@order=200 @appends @label="add to the end of $path"}'

file.list:
  - list the files in [inbox](folder)
  - (files|every file|file names|filenames|names of (all|) files|contents of <folder>)
  - "(each|) [.txt](kind) (files|file) {pattern=*$kind}"
  - files (ending|that end|which end) (in|with) [.txt](kind) {pattern=*$kind}
  - (markdown) (files|file) {pattern=*.md}
  - "[*.txt](pattern) (files|file|)"
  - (in|across|from|(go|look) through|do) (all|every|) (of|) (files|file) {@inside}
  - (in|across|from|through|do) (all|every|) (of|) [.txt](kind) (files|file) {pattern=*$kind @inside}
  - (in|across|from|through|do|of) (all|every|) (of|) [*.txt](pattern) (files|file|) {@inside}
  - "... (in|from|of|under|inside|across|does|) (<folder> (<called>|)|) [inbox](folder) (<folder>|) (contain|hold|)"
  - "... <count> {@gives=count @figure}"
  - "... (except|except for|excluding|apart from|but not|other than) [app.log](name) {exclude=$name}"
  - "... recursively|(including|and) (its|) subfolders {recursive=true}"
  - '{@order=1 @lists @label="list the $pattern files in $folder"}'

file.copy:
  - copy [a.txt](source) to [backup/a.txt](target)
  - copy|cp|duplicate|clone|back up|backup|back (it|them|that) up|copy over|be (copied|backed up)
  - (need|want|like) [a.txt](source) (copied|backed up|duplicated)
  - (<make>|<save>|keep|take|drop|get|) (backup|spare|safety|second|exact|identical|untouched|) (copy|copies|duplicate|backup) (of|)
  - back [a.txt](source) up
  - (cp|copy) [a.txt](source) [b.txt](target)
  - '{@order=200 @label="copy $source to $target"}'

file.move:
  - move [a.txt](source) to [backup/](target)
  - rename {@renames}
  - move|mv|relocate|shift|transfer|move (it|them) (over|there)
  - (mv|move) [a.txt](source) [b.txt](target)
  - rename [a.txt](source) [b.txt](target) {@renames}
  - change (name|filename|file name) of [a.txt](source) to [b.txt](target) {@renames}
  - "[a.txt](source) (should|ought to|needs to|must) be (called|named|renamed|renamed to|renamed as) [b.txt](target) (from now on|instead|) {@renames}"
  - give [a.txt](source) (new|) name [b.txt](target) {@renames}
  - (should be|needs to be|must be|to be|gets) moved
  - (need|want|like) [a.txt](source) (moved|renamed) {@renames}
  - '{@order=200 @removes @label="move $source to $target"}'

file.delete:
  - delete [old.txt](path)
  - (delete|remove|erase|trash|bin|rm|get rid of|throw away) (<file>|) [old.txt](path) (file|)
  - "[old.txt](path) (can|should|needs to|must) be (deleted|removed|thrown away|binned)"
  - ((don't|do not|no longer) need|(we're|i'm|we are|i am|) (done|finished) with) [old.txt](path) (any more|anymore|now|) (,|.|-|;|) (so|) (please|) (delete|remove|bin|erase|get rid of) it
  - "[old.txt](path) is (junk|rubbish|obsolete|no longer needed|out of date) (,|.|-|;|) (so|) (please|) (delete|remove|bin|erase|get rid of) it"
  - "... , ((i|we) (don't|do not|no longer) need it|(it's|it is) no longer needed|(we're|i'm) (done|finished) with it) (any more|anymore|now|)"
  - (delete|remove|erase|get rid of) the original (file|) {@which=original}
  - '{@order=200 @removes @alone @label="delete $path"}'
