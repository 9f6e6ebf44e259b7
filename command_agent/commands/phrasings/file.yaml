# How people ask for the file commands. docs/builtin-planner.md explains the notation.
file.read:
  - read out [notes.txt](path)
  - '{@order=0 @implicit @label="read $path"}'

file.write:
  - write ["back at three"](content) to [status.txt](path)
  - (<save>|jot down|note down|write down) (just|only|) (<word>|line|message|sentence|note|) ["text"](content) (in (new|) (<file>|) (<called>|) [a.txt](path)|)
  - "[a.txt](path) should (just|only|) (say|read|contain) (just|only|) (<word>|(one|single|) line|) [\"text\"](content)"
  - overwrite [a.txt](path) so (that|) (["text"](content) is its only line|it (just|only|) (says|reads|contains) (just|only|) ["text"](content)) {overwrite=true @overwrites=false}
  - "... (replacing|overwriting|and overwrite|instead of) (it|(what|whatever) (is|was) (there|in it)|what's (there|in it)|(its|) (old|current|existing|) (contents|content|text)) (now|already|) {overwrite=true @overwrites=false}"
  - (<make>|<save>|start|new|need|want) (new|) (<file>|) (<called>|,|) [a.txt](path) (,|) (that|which|whose|) (just|only|) (says|saying|reads|reading|containing|contains|holding|holds|with|contents|content|(content|text|line) is) (just|only|exactly|nothing but|) (<word>|(one|single|) line|sentence|message|content|contents|) (:|,|) ["text"](content)
  - (make [a.txt](path) say|set (contents|text) of [a.txt](path) to) ["text"](content) {overwrite=true @overwrites=false}
  - (overwrite|replace (whole|entire|) (contents|content|text) of|replace everything in) [a.txt](path) with (just|only|) (<word>|line|single line|) ["text"](content) {overwrite=true @overwrites=false}
  - overwrite [a.txt](path) with (<it>|them) {overwrite=true @overwrites=false}
  - "... (in it|as its (only|) (line|content|contents|text))"
  - '{@order=200 @implicit @overwrites @label="write $path"}'

file.append:
  - append ["call Ada"](content) to [todo.txt](path)
  - (append|add|tack|tack on) <a-line> ["text"](content) (<as-line>|) (to|onto|on to) (<file> (in|)|) [a.txt](path)
  - (append|add|tack|<save>) <a-line> ["text"](content) (<as-line>|) (<at-end> of|(after|below|under) last line (of|in)) [a.txt](path)
  - (append|add|make) ["text"](content) (as|) (new|last|final|new last) line (of|in|to) [a.txt](path)
  - (append|add) <a-line> to [a.txt](path) <a-line> ["text"](content)
  - (append|add|<save>) <a-line> <at-end> of [a.txt](path) <a-line> ["text"](content)
  - <at-end> of [a.txt](path) (,|) (add|append|tack on|<save>) <a-line> ["text"](content)
  - <at-end> of [a.txt](path) (,|) (add|append|paste|paste in) (everything (in|from)|(<lines>|text|contents) (of|from)) [b.txt](content)
  - (extend|end|finish) [a.txt](path) with <a-line> ["text"](content)
  - "[a.txt](path) needs (new|one more|another|) line (<at-end>|) (:|,|saying) [\"text\"](content)"
  - (need|want|like) <a-line> ["text"](content) (added|appended) (to|<at-end> of) [a.txt](path)
  - (echo ["text"](content)|cat [b.txt](content)) >> [a.txt](path)
  - (add|tack|<save>|paste|copy) (all|) (<lines> (from|of|in)|(contents|text) of|everything in|) [b.txt](content) <at-end> of [a.txt](path)
  - (add|tack|<save>) (<it>|<them>|) <at-end> of [a.txt](path)
  - append (<a-line> ["text"](content)|)|add <a-line> ["text"](content) <at-end>
  - (append|add|tack) <a-line> ["text"](content) (to|<at-end> of) (copy|backup|new (file|copy|one)) {@target=latest}
  - (append|add|tack) <a-line> ["text"](content) (to|<at-end> of) original (file|) {@target=original}
  - (append|add|tack) <a-line> ["text"](content) (to|<at-end> of) it {@target=it}
  - "... <at-end> (of [a.txt](path)|)|<as-line>"
  - "... (keep|keeping) (what's|what is|everything) (already|) (there|in it)"
  - '{@order=200 @appends @label="add to the end of $path"}'

file.list:
  - list the files in [inbox](folder)
  - (every file|file names|filenames|names of (all|) files|contents of <folder>)
  - files {@not_after="log text report data dataset table spreadsheet sheet document export result results output those these"}
  - "(each|) [.txt](kind) (files|file) {pattern=*$kind}"
  - files (ending|that end|which end) (in|with) [.txt](kind) {pattern=*$kind}
  - markdown (files|file) {pattern=*.md}
  - log files {pattern=*.log}
  - text files {pattern=*.txt}
  - "[*.txt](pattern) (files|file|)"
  - (in|across|from|(go|look) through|do) (all|every|) (of|) (files|file) {@inside}
  - (in|across|from|through|do) (all|every|) (of|) [.txt](kind) (files|file) {pattern=*$kind @inside}
  - (in|across|from|through|do|of) (all|every|) (of|) [*.txt](pattern) (files|file|) {@inside}
  - "... (in|from|of|under|inside|across|does|) (<folder> (<called>|)|) [inbox](folder) (<folder>|) (contain|hold|) {@not_after=and}"
  - "... <count> {@gives=count @figure}"
  - "... (except|except for|excluding|apart from|but not|other than) [app.log](name) {exclude=$name}"
  - "... recursively|(including|and) (its|) subfolders {recursive=true}"
  - '{@order=1 @lists @label="list the $pattern files in $folder"}'

file.copy:
  - copy [a.txt](source) to [backup/a.txt](target)
  - copy|cp|duplicate|clone|back up|backup|back (it|them|that) up|copy over|be (copied|backed up)
  - (need|want|like) [a.txt](source) (copied|backed up|duplicated)
  - (<make>|<save>|keep|take|drop|get|) (backup|spare|safety|second|exact|identical|untouched|unchanged|extra|fresh|straight|working|carbon|duplicate|) (copy|copies|duplicate|backup|clone|replica|snapshot) (of|)
  - back [a.txt](source) up
  - (cp|copy) [a.txt](source) [b.txt](target)
  - (get|have) [a.txt](source) (copied|backed up|duplicated)|needs (copying|backing up|duplicating)|replicate|mirror|reproduce|file (copy|duplicate) of
  - "... (don't|do not|not|rather than|instead of) (move|moving) (it|)|(keep|keeping) (its|same) (name|filename)|(just|) in case|for safekeeping|to be safe"
  - '{@order=200 @label="copy $source to $target"}'

file.move:
  - move [a.txt](source) to [backup/](target)
  - rename|retitle|re-name|relabel {@renames}
  - "[a.txt](source) (gets|takes|needs) new name (:|,|) [b.txt](target) {@renames}"
  - file [a.txt](source) away
  - move|mv|relocate|shift|transfer|drag|migrate|shunt|rehome|move (it|them) (over|there)
  - (mv|move) [a.txt](source) [b.txt](target)
  - rename [a.txt](source) [b.txt](target) {@renames}
  - change (name|filename|file name) of [a.txt](source) to [b.txt](target) {@renames}
  - "[a.txt](source) (should|ought to|needs to|must) be (called|named|renamed|renamed to|renamed as) [b.txt](target) (from now on|instead|) {@renames}"
  - give [a.txt](source) (new|) (name|filename|file name) (:|,|) [b.txt](target) {@renames}
  - (should be|needs to be|must be|to be|gets) moved
  - (need|want|like) [a.txt](source) (moved|renamed) {@renames}
  - change (name|filename|file name) of [a.txt](source) (,|) (and|) (call|name) it [b.txt](target) {@renames}
  - "[a.txt](source) (belongs|should (be|go|live)|needs to (be|go)) in [backup/](target) (<folder>|) (now|instead|) (,|.|-|;|) (so|) (please|could you|can you|) (move|shift) it (there|over|across|)"
  - (it|) (shouldn't|should not|mustn't) (stay|remain) (where it is|here|behind)|(don't|do not|without) (leave|leaving) copy (behind|)
  - (needs|wants) (moving|renaming)|get [a.txt](source) (moved|renamed) {@renames}
  - call [a.txt](source) [b.txt](target) (instead|from now on) {@renames}
  - "... (don't|do not|not|rather than|instead of) (copy|copying) (it|)|(keep|keeping) (its|same) (name|filename)"
  - "... so (that|) it (lives|sits|is|ends up) in [backup/](target) (<folder>|)"
  - '{@order=200 @removes @label="move $source to $target"}'

file.delete:
  - delete [old.txt](path)
  - (delete|remove|erase|trash|bin|rm|del|nuke|destroy|chuck|toss|unlink|dispose of|discard|ditch|scrap|get rid of|throw (away|out)) (<file> (<called>|)|) [old.txt](path) (file|)
  - "[old.txt](path) ((can|should|needs to|must) be (deleted|removed|erased|trashed|discarded|thrown (away|out)|binned)|needs deleting)"
  - ((don't|do not|no longer) need|(we're|i'm|we are|i am|) (done|finished) with) [old.txt](path) (any more|anymore|now|) (,|.|-|;|) (so|) (please|) (delete|remove|bin|erase|get rid of) it
  - "[old.txt](path) (can go|is (junk|rubbish|obsolete|outdated|stale|(no longer|not) (needed|used)|out of date) (any more|anymore|now|)) (,|.|-|;|) (so|) (please|) (delete|remove|bin|erase|get rid of) it"
  - throw [old.txt](path) (away|out)|(need|want|like) [old.txt](path) (deleted|removed|gone)
  - "... , ((i|we) (don't|do not|no longer) need it|(it's|it is) (no longer (needed|used)|not needed|out of date|outdated|obsolete|junk|old|stale|duplicate)|(we're|i'm) (done|finished) with it) (any more|anymore|now|)"
  - (delete|remove|erase|get rid of) the original (file|) {@which=original}
  - '{@order=200 @removes @alone @label="delete $path"}'
