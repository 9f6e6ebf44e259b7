# How people ask for the table commands. docs/builtin-planner.md explains the notation.
table.read:
  - read the table [march.csv](path)
  - (read|in|of|from) ([Budget](sheet) sheet|sheet [Budget](sheet)) (of|in) [budget.xlsx](path)
  - '{@order=0 @implicit @label="read $path"}'

table.write:
  - write the table to [report.md](path)
  - '{@order=200 @implicit @endings=".csv .tsv .json .jsonl .xlsx .md" @label="write $path"}'

table.stack:
  - combine [march.csv](rows) and [april.csv](other)
  - (stack|put|append|add) (<rows> (of|from|in)|) [b.csv](other) (under|below|beneath|underneath|after) ((<rows>|those) (of|from|in)|) [a.csv](rows)
  - (<combine>) (<rows> (of|from|in)|) [a.csv](rows) (and|with|+|&|plus|on top of) (<rows> (of|from|in)|) [b.csv](other) (into one (table|file|)|)
  - <rows> (of|from|in) [a.csv](rows) (,|) (plus|followed by|and then|together with|and) (all|) (<rows>|those) (of|from|in) [b.csv](other)
  - "[a.csv](rows) (,|) followed by [b.csv](other)"
  - "[a.csv](rows) + [b.csv](other)"
  - (<rows> of|from) both [a.csv](rows) and [b.csv](other) (together|)
  - put [a.csv](rows) and [b.csv](other) together
  - "... end to end|one (after|below|under) (other|another)|(with|under|keep|keeping) (just|only|) (one|single) header (row|line|)"
  - "... (keep|keeping) (any|) <duplicates>"
  - '{@order=5 @label="stack the tables"}'

table.compute:
  - add a column [value](name) = [qty](a) times [price](b) {expression="$a * $b"}
  - ([x](a) (times|*|x|×|multiplied by) [y](b)|multiply [x](a) (by|and|with) [y](b)|product of [x](a) and [y](b)) {expression="$a * $b"}
  - ([x](a) (divided by|/|÷) [y](b)|divide [x](a) by [y](b)) {expression="$a / $b"}
  - "[x](a) (plus|+) [y](b) {expression=\"$a + $b\"}"
  - ([x](a) (minus|-) [y](b)|subtract [y](b) from [x](a)) {expression="$a - $b"}
  - "... (add|append|compute|calculate|(to|) <make>|with|into|as|in|plus) <new> (<column> (<last>|) (,|) (<called>|) [value](name)|[value](name) <column>) (<last>|) (,|) (=|as|:|equal to|equals|by|(which|that) is|)"
  - "... (add|append) [value](name) (<column>|) (to|at) (end of|) [a.csv](rows)"
  - "... to (table in|) [a.csv](rows)"
  - "... (new|extra) (last|final|) <column> (<called>|) [value](name) (=|as|:)"
  - "... (that|which|) (equals|equal to|calculated as|computed as|worked out as)|<last>|(in|into|as) <new> <column>"
  - "... (add|compute|calculate|work out) [value](name) (=|as|:)"
  - "... (call|name) (it|<column>) [value](name)"
  - "... (as|call (it|that)|<called>) [value](name)"
  - "... give [a.csv](rows) <new> <column> (<called>|,|) [value](name)"
  - "... (for|on|in) (each|every) row"
  - '{@order=10 @adds=name @label="add the column $name = $expression"}'

table.filter:
  - keep the rows where [amount](column) [is over](op) [200](value)
  - "(when|) (its|their|) [amount](column) (<column>|value|) (also|) [is over](op) [200](value) (<money>|)"
  - "(when|) (its|their|) [rate](column) (<column>|value|) (also|) [is over](op) [20](value) (%|percent) {@percent}"
  - "[category](column) (<column>|) (of|to|as|) [food](value) {op==}"
  - "[food](value) ((as|for) (their|its|)|) [category](column) (<column>|) {op==}"
  - (<done>|) (at|by|to|as|via|under|marked|marked as|tagged|still|of each|) [food](value) {op== @not_after="containing contain contains"}
  - (did|does|do|has|have) ([category](column)|) [food](value) <did> {op==}
  - (<done>|) (at|by|to|as|via|under|marked) ([category](column) (=|:|) [food](value)|[food](value) [category](column)) {op==}
  - ([category](column) (<is>|)|) neither [food or travel](value) {op="not in"}
  - "[over](op) [10](n) (<money>|) ((in|for|of|) [units](column)|) {value=$n}"
  - (took|take|takes|taking|lasted|lasting|cost|costs|costing|weigh|weighs|weighing|ran|scored|scoring|score|earned|earning|spent|sold|rated) [over](op) [10](n) (in|) [units](column) {value=$n}
  - ([amount](column) (<column>|) (<is>|of|)|) [10](value) (<money>|) (or|and) (more|over|above|higher|greater|up) {op=>=}
  - ([amount](column) (<column>|) (<is>|of|)|) [10](value) (<money>|) (or|and) (less|fewer|under|below|lower) {op=<=}
  - "[10](value) (or more [units](column)|[units](column) or more) {op=>=}"
  - "[10](value) (or (fewer|less) [units](column)|[units](column) or (fewer|less)) {op=<=}"
  - ([amount](column) (<is>|)|) between [10](value) and [20](high) (,|) (inclusive|) {op=>=} {run=table.filter column=$column op=<= value=$high}
  - ([date](column) (<is>|)|dated|<done>|) (between|from) [2024-03-01](value) (and|to|through|up to and including) [2024-03-31](end) (,|) (inclusive|) {op=>=} {run=table.filter column=$column op=<= value=$end}
  - "[notes](column) (<column>|) (that|which|) (contains|containing|contain|includes|include|mentions|mention|mentioning) (<word>|) [rain](word) {op=contains value=$word}"
  - "[notes](column) (<column>|) (that|which|) (do|does|) <not> (contain|containing|include|mention|mentioning) (<word>|) [rain](word) {op=\"not contains\" value=$word}"
  - ((mention|mentions|mentioning|containing|contain|contains) (<word>|) [rain](word) (somewhere|anywhere|)|(<word>|) [rain](word) (somewhere|anywhere|)) in (their|its|) [notes](column) (<column>|name|text|) {op=contains value=$word}
  - ([category](column) (<is>|=|of|in|)|at|by|) (either|one of|) [food or travel](value) {op=in}
  - "[category](column) (<is>|) <not> (either|) [food or travel](value) {op=\"not in\"}"
  - "[name](column) (<column>|) (starts|start|starting|begins|begin|beginning) with [B](word) {op=\"starts with\" value=$word}"
  - "[email](column) (<column>|) (<is>|) (empty|blank|missing) {op=empty}"
  - (empty|blank|missing) [email](column) {op=empty}
  - no [email](column) {op=empty @nil}
  - "[email](column) (<column>|) (<is>|) (<not> (empty|blank|missing)|filled in) {op=\"not empty\"}"
  - ([date](column) (<is>|)|dated|<done>|) (after|later than) [2024-03-01](value) {op=>}
  - ([date](column) (<is>|)|dated|<done>|) (before|earlier than) [2024-03-01](value) {op=<}
  - ([date](column) (<is>|)|dated|<done>|) ((on or after|since|(no|not) earlier than) [2024-03-01](value)|(from|) [2024-03-01](value) (onwards|onward|or later)) {op=>=}
  - ([date](column) (<is>|)|dated|<done>|) ((on or before|(no|not) later than|up to and including) [2024-03-01](value)|[2024-03-01](value) or earlier) {op=<=}
  - "[email](column) (<column>|) (ends|end|ending) (with|in) [org](word) {op=\"ends with\" value=$word}"
  - "[food](value) <things> {op==}"
  - "[date](column) (<is>|) (in|during|within) [last week](value) {op==}"
  - (every|any|all) [category](column) (except|but|other than|apart from) [food](value) {op=!=}
  - "[amount](column) (<is>|) (from|in range|ranging from) [10](value) (to|up to|through) [20](high) (,|) (inclusive|) {op=>=} {run=table.filter column=$column op=<= value=$high}"
  - "... (going by|according to|judging by|in|under) (their|its|) [status](column) (<column>|)"
  - '{@order=20 @follows @negates=op @inverts=drop @seen=word @label="keep the rows where $column $op $value" @label.drop="drop the rows where $column $op $value"}'

table.group:
  - total [amount](column) by [category](by) {function=sum @leaves="by column" @summary}
  - group (<it>|<them>|<rows>|[a.csv](rows)|) (by|on) [vendor](by) (<columns>|) {function=?}
  - (group|pivot|aggregate|break down|break (it|them) down|summarize|summarise|breakdown|grouped|grouping) {function=?}
  - "[total](function) (of|) (all|) (their|its|) [amount](column) (<column>|) {@holds=numbers @leaves=\"by column\" @summary}"
  - "[amount](column) (<column>|) [total](function) {@holds=numbers @leaves=\"by column\" @summary}"
  - (<count>|how much) [units](quantity) {column=$quantity function=sum @holds=numbers @leaves="by column" @summary}
  - (<count>|counts|counting|row count|row counts|frequency|(<count>|) occurrences) {function=count @leaves="by count" @summary}
  - top [3](n) [vendors](by) ((in|of|from) [a.csv](rows)|) by [total](function) [amount](column) {@holds=numbers @leaves="by column" @summary} {run=table.sort column=$column descending=true} {run=table.take count=$n}
  - break [a.csv](rows) down {function=?}
  - (frequency (table|count)|tally|counts) (of|for) [vendor](by) {function=count @leaves="by count" @summary}
  - (<count>|) (how many times|how often) (does|) each [vendor](by) (appear|appears|occur|occurs|(come|comes|show|shows) up) {function=count @leaves="by count" @summary}
  - "... (one (row|line|total)|) <per> (<distinct>|) [vendor](by) (<columns>|)"
  - "... (for|in|of|) each (group|one)|per group|for each|in each"
  - "... (those|these|) two columns|both columns|two-column"
  - "... (table of|columns|showing|with) [vendor](by) (and|then|,) (its|their|) (count|counts) {function=count}"
  - '{@order=30 @label="count the rows per $by" @label.column="work out the $function of $column per $by"}'

table.pivot:
  - pivot the [total](function) [amount](column) by [shop](by) across [month](across)
  - '{@order=31 @label="pivot by $by across $across"}'

table.sort:
  - sort by [amount](column), highest first {descending=true}
  - <sort> ((<it>|<them>|<rows>|) (by|on|according to) [amount](column) (<column>|name|)|)
  - <rank> ((<it>|<them>|<rows>|) (by|on|according to) [amount](column) (<column>|)|) {descending=?}
  - (in|) (order of [amount](column)|[amount](column) order)
  - (<high> ([amount](column)|ones|) <first>|(going|) (from|) <high> ([amount](column)|) (down|) to <low>|(going|) from <high> down|high-to-low) {descending=true @holds=numbers}
  - (<low> ([amount](column)|ones|) <first>|(going|) (from|) <low> ([amount](column)|) (up|) to <high>|(going|) from <low> up|low-to-high) {descending=false @holds=numbers}
  - ((newest|latest|most recent) ([date](column)|date|) <first>|(from|) (newest|latest|most recent) to (oldest|earliest)) {descending=true @holds=dates}
  - ((oldest|earliest|soonest) ([date](column)|date|) <first>|(from|) (oldest|earliest) to (newest|latest)|chronologically) {descending=false @holds=dates}
  - ([amount](column)|) <descending> (of [amount](column)|) {descending=true}
  - ([amount](column)|) <ascending> (of [amount](column)|) {descending=false}
  - (descending|decreasing) [amount](column) (order|) {descending=true}
  - (ascending|increasing) [amount](column) (order|) {descending=false}
  - <a-z> {descending=false @holds=text}
  - <z-a> {descending=true @holds=text}
  - top [5](n) {descending=true top=true @ranks} {run=table.take count=$n}
  - ([5](n) (highest|largest|biggest|longest|heaviest)|(top|) (highest|largest|biggest) [5](n)) {descending=true top=true @ranks @holds=numbers} {run=table.take count=$n}
  - ([5](n) (lowest|smallest|shortest|lightest)|(lowest|smallest|bottom) [5](n)) {descending=false top=true @ranks @holds=numbers} {run=table.take count=$n}
  - "[5](n) (most expensive|priciest|dearest) {descending=true top=true @ranks @holds=numbers @about=\"price cost\"} {run=table.take count=$n}"
  - "[5](n) (cheapest|least expensive) {descending=false top=true @ranks @holds=numbers @about=\"price cost\"} {run=table.take count=$n}"
  - (most expensive|priciest|dearest) (<first>|to (cheapest|least expensive)) {descending=true @holds=numbers @about="price cost"}
  - (cheapest|least expensive) (<first>|to (most expensive|priciest|dearest)) {descending=false @holds=numbers @about="price cost"}
  - (top|) [5](n) (<rows>|) ((in|of|from) [a.csv](rows)|) (with|that have|having|have) <high> [amount](column) {descending=true top=true @ranks @holds=numbers} {run=table.take count=$n}
  - "[5](n) (<rows>|) ((in|of|from) [a.csv](rows)|) (with|that have|having|have) <low> [amount](column) {descending=false top=true @ranks @holds=numbers} {run=table.take count=$n}"
  - (highest|largest|biggest|most) <first>|(highest|largest|biggest|high) to <low>|<descending> {descending=true @holds=numbers @follows @rare}
  - (lowest|smallest|least|fewest) <first>|(lowest|smallest|low) to <high>|<ascending> {descending=false @holds=numbers @follows @rare}
  - heaviest <first>|heaviest to lightest {descending=true @holds=numbers @about="weight mass"}
  - lightest <first>|lightest to heaviest {descending=false @holds=numbers @about="weight mass"}
  - <sort> (by|on) (it|that) {@holds=numbers @follows}
  - (which|what) [vendor](key) ((in|of|from) [a.csv](rows)|) (has|had|has got) <high> [amount](column) (<column>|number|) {descending=true top=true @ranks @holds=numbers} {run=table.aggregate function=first column=$key}
  - (which|what) [vendor](key) ((in|of|from) [a.csv](rows)|) (has|had|has got) <low> [amount](column) (<column>|number|) {descending=false top=true @ranks @holds=numbers} {run=table.aggregate function=first column=$key}
  - "[vendor](key) (of|for) (<rows>|one) ((in|of|from) [a.csv](rows)|) with <high> [amount](column) {descending=true top=true @ranks @holds=numbers} {run=table.aggregate function=first column=$key}"
  - "[vendor](key) (of|for) (<rows>|one) ((in|of|from) [a.csv](rows)|) with <low> [amount](column) {descending=false top=true @ranks @holds=numbers} {run=table.aggregate function=first column=$key}"
  - (put|with|) <high> ([amount](column)|ones|) (last|at (bottom|end)) {descending=false @holds=numbers}
  - (put|with|) <low> ([amount](column)|ones|) (last|at (bottom|end)) {descending=true @holds=numbers}
  - "... (by|on|according to|based on) [amount](column) (<column>|name|)"
  - "... in reverse (order|)|reversed {descending=true @near}"
  - '{@order=40 @once @label="sort by $column" @label.descending="sort by $column descending"}'

table.take:
  - keep the first [5](count) rows {last=false @positional}
  - (first|top|limit|(cut|limit|trim) (it|them|) (down|) to|(stop|cap (it|)|cut (it|them|) off) (at|after)) [5](count) {last=false @positional}
  - (last|final|bottom) [5](count) {last=true @positional}
  - (first|top) row {count=1 last=false @positional}
  - (last|final) row {count=1 last=true @positional}
  - (keep|take|just|only) (just|only|) [5](count) (rows|records) {@positional}
  - '{@order=50 @once @label="keep the first $count rows" @label.last="keep the last $count rows"}'

table.select:
  - keep the columns [name and price](columns) {@leaves=columns}
  - ((two|three|four|) <columns> (:|,|) [name and price](columns)|[name and price](columns) <columns>) {@leaves=columns}
  - (<keep>|<save>|show|just|only) (just|only|) (<columns> [name](columns)|[name](columns) <columns>) {@leaves=columns}
  - "... two-column|three-column"
  - (just|only) [name](columns) {@leaves=columns @weak}
  - "[name](columns) only {@leaves=columns @weak @rare}"
  - "[name and price](columns) {@leaves=columns @weak}"
  - <distinct> [vendor](columns) {@leaves=columns @weak} {run=table.unique}
  - <remove> (<columns> [name](columns)|[name](columns) <columns>) {drop=true @edits}
  - (<skip>|<without>) (its|) (<columns> [name](columns)|[name](columns) <columns>) {drop=true @drops}
  - (all|every) <columns> (except|but|except for|apart from|other than) [name](columns) {drop=true @drops}
  - (everything|all) (except|but|except for|apart from|other than) [name](columns) (<columns>|) {drop=true @drops}
  - (<skip>|<without>) [name and price](columns) {drop=true @drops}
  - <remove> [name and price](columns) {drop=true @edits}
  - (take|cut|leave) (<columns> [name](columns)|[name](columns) <columns>) out (of|) {drop=true @edits}
  - (<columns> [name](columns)|[name](columns) <columns>) (removed|dropped|left out|taken out|stripped out|omitted) {drop=true @drops}
  - (with|has|having) no [name](columns) <columns> {drop=true @drops}
  - <skip> (all|every) <columns> (except|but|except for|apart from|other than) [name](columns) {@leaves=columns}
  - <remove> (all|every) <columns> (except|but|except for|apart from|other than) [name](columns) {@leaves=columns @edits}
  - '{@order=60 @label="keep the columns $columns" @label.drop="drop the columns $columns"}'

table.values:
  - list the values of [vendor](column)
  - (list|show) (me|) (all|just|only|) [vendor](column) (<column>|names|)
  - (<save>|<keep>|list of|give me) (all|just|only|) (their|) [vendor](column) (names|addresses|) {@weak}
  - (<save>|<keep>|list of|give me) (all|just|only|) (their|) [vendor](column) <column> {@weak @rare}
  - <distinct> (values (of|in)|) [vendor](column) (<column>|names|) {run=text.unique}
  - (list|<save>|give me|) (each|every) (<distinct>|) [vendor](column) ((in|of|from) [a.csv](rows)|) (,|) (only|just|) once {run=text.unique}
  - '{@order=60 @label="list each $column"}'

table.unique:
  - remove duplicate rows {@edits}
  - <dedupe> {@edits}
  - <deduped>|<distinct> (rows|records)
  - each <distinct> (row|record) (only|just|) once
  - <dedupe> ((in|of|from|) [a.csv](rows)|) (by|on|based on) [email](columns) (<columns>|) {@edits}
  - '{@order=65 @per_row @label="remove duplicate rows"}'

table.rename:
  - rename the column [qty](column) to [quantity](to)
  - rename (<column>|) [qty](column) (<column>|) (to|as) [quantity](to)
  - '{@order=68 @adds=to @edits @label="rename $column to $to"}'

table.aggregate:
  - "[total](function) the [amount](column) {@holds=numbers}"
  - "(their|its|) [total](function) (single|) (value|figure|number|) (of|in|for|) (all|all of|) (their|its|) (<column> (in|of|)|) [amount](column) (<column>|value|) {@holds=numbers}"
  - "[amount](column) (<column>|) [total](function) {@holds=numbers}"
  - (add|sum|total) (all|) [amount](column) (<column>|) (up|together) {function=sum @holds=numbers}
  - (how many|how much|(total|) number of|count) (total|) [units](quantity) {column=$quantity function=sum @holds=numbers}
  - (add|sum|total) (it|them) (up|) {function=sum column=?}
  - "[amount](column) (<column>|) ((in|of) [a.csv](rows)|) (add|adds) up to {function=sum @holds=numbers}"
  - on average {function=average column=? @holds=numbers}
  - in total|altogether {function=sum column=? @holds=numbers}
  - "[amount](column) (<column>|) (in|of|from) [a.csv](rows) [total](function) {@holds=numbers}"
  - (come|comes|amount|amounts) to (in total|altogether|) {function=sum column=? @holds=numbers @rare}
  - "[amount](column) (<column>|) ((in|of) [a.csv](rows)|) (come|comes) to {function=sum @holds=numbers}"
  - "[vendor](column) (of|in|from|on) first (row|one|record|entry) {function=first}"
  - <distinct> [vendor](column) (<column>|) count {function="count distinct"}
  - (<count>) [vendor](column) (<column>|names|) ((in|of) [a.csv](rows)|) (,|) (<without>|with no) <duplicates> {function="count distinct"}
  - "[total](function) of (everything|all (<column>|numbers)) in [amount](column) (<column>|) {@holds=numbers}"
  - countif|countifs {function=count}
  - <count> [vendor](column) (<column>|) ((in|of|does) [a.csv](rows) (have|)|) (,|) counting each (one|) (only|just|) once {function="count distinct"}
  - (add|sum|total) (up|together|) every [amount](column) {function=sum @holds=numbers}
  - (look up|find|for|take) [order](key) [B105](cell) ((in|of|from) [a.csv](rows)|) (,|) (and|then|) (tell me|give me|what is|what's|report|get) (its|their) [amount](column) {function=only} {run=table.filter column=$key op== value=$cell}
  - (what is|what's|what was|tell me|look up) [amount](column) (of|for|on) [order](key) [B105](cell) {function=only} {run=table.filter column=$key op== value=$cell}
  - "... (what|how many|how much|what is|what was) (do|does|did|) [amount](column) (<column>|) {@holds=numbers}"
  - (<count>|row count|record count|how many times|how often) {function=count}
  - "... (add|adds) up to {function=sum}"
  - "... (<not>|<without>|not counting) header (row|line|)"
  - <count> <distinct> (<column> (are there|appear|are|) (of|in)|) [vendor](column) (<column>|names|) {function="count distinct"}
  - (latest|most recent|newest) [date](column) {function=max @holds=dates}
  - (earliest|oldest) [date](column) {function=min @holds=dates}
  - "... (just|only) (its|) ([vendor](column)|) name {function=first}"
  - "... sumif|sumifs {function=sum}"
  - '{@order=70 @figure @label="count the rows" @label.column="work out the $function of $column"}'
