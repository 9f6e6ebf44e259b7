# How people ask for arithmetic. docs/builtin-planner.md explains the notation.
math.calculate:
  - "[12](a) [times](op) [7](b)"
  - add [2](a) (to|and) [3](b) {op=+}
  - (sum|total) of [2](a) and [3](b) {op=+}
  - add [3](b) {op=+}
  - (subtract|take away|take) [2](b) from [3](a) {op=-}
  - (subtract|take away) [2](b) {op=-}
  - multiply ([2](a)|) (by|and|with) [3](b) {op=*}
  - divide ([6](a)|) by [3](b) {op=/}
  - (,|then|and then|, then) [minus](op) [15](b)
  - "[5](a) squared {op=power b=2}"
  - double [2](a) {op=* b=2}
  - halve [2](a) {op=/ b=2}
  - (add|add up|sum|(sum|total) of) [2](a) , [3](b) (,|) and [4](c) {op=+} {run=math.calculate op=+ b=$c}
  - product of [2](a) and [3](b) {op=*}
  - (add up|sum|add together) [2](a) and [3](b) {op=+}
  - half of [2](a) {op=/ b=2}
  - ([80](a) (plus|+|increased by) [20](b) <percent>|(increase|raise|mark up) ([80](a)|) by [20](b) <percent>|add [20](b) <percent> ((to|on to|onto) [80](a)|)) {op="plus percent"}
  - ([80](a) (minus|-|less|(decreased|reduced) by) [20](b) <percent>|(decrease|reduce|discount) ([80](a)|) by [20](b) <percent>|(take|knock|) [20](b) <percent> off ([80](a)|)) {op="minus percent"}
  - (what is|what's) [2](b) times {op=*}
  - (deduct|knock|take) [2](b) (from|off) [3](a) {op=-}
  - '{@order=290 @repeats @label="calculate $a $op $b"}'

math.round:
  - round [3.14159](number) to [2](digits) decimals
  - (round|rounded) ([3.14](number)|) (off|) (to ([2](digits) (decimals|decimal|decimal places|decimal place|places|dp)|nearest (whole number|integer))|)
  - (to|with) [2](digits) (decimals|decimal|decimal places|decimal place|dp)|[2](digits) decimal places (is fine|will do|)
  - '{@order=300 @label="round it"}'
