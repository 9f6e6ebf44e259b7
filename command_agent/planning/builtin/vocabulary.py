"""The English that belongs to no one command, in the syntax of phrasings."""

# Any phrasing may use these as `<name>`.
CLASSES = {
    "it": "it|that|this|(that|this|the) (result|output|value)|result|output|what (is left|remains)|what's left"
    "|(new|updated|edited|changed|cleaned|clean|final|resulting|filtered|revised) (version|text|list|table|data)",
    "them": "them|those|these|they|ones|results|matches|remaining|matching|resulting",
    "rows": "rows|row|records|record|entries|entry|lines|line|items|ones",
    "lines": "lines|line|entries|entry|rows|messages|items|names|ones|log (lines|entries)",
    "column": "column|field|col|values|figures|column values",
    "columns": "columns|column|fields|field|cols",
    "file": "file|text file|spreadsheet|sheet|table|document|log|log file|list|report|export",
    "folder": "folder|directory|dir|subfolder",
    "called": "called|named|titled",
    "is": "is|are|was|were|being|has been|have been|'s",
    "not": "not|isn't|aren't|wasn't|weren't|don't|doesn't|didn't|dont|doesnt|isnt|arent|haven't|hasn't|non",
    "where": "where|whose|with|having|has|have|had|when|if|for which|in which",
    "keep": "keep|take|get|grab|select|pick|pull|extract|find|collect|gather|fetch|retain|choose|isolate"
    "|(pick|pull|fish|single|separate|split|copy) out|hang on to|filter|filter (down|) (to|for|on|by)|(narrow|limit|restrict|cut|trim)"
    " (it|them|) (down|) to|look (for|at)|use|include|keeping|taking|including",
    "remove": "drop|remove|delete|discard|strip|get rid of|ditch|eliminate|lose|(throw|strip|weed|chuck|clear) out"
    "|throw away",
    "skip": "exclude|omit|skip|ignore|(filter|leave) out",
    "drop": "<remove>|<skip>",
    "without": "without|excluding|except|except for|apart from|other than|minus|ignoring|skipping|dropping"
    "|removing|leaving out|omitting|but not|(everything|anything|all) but|(don't|do not) (want|need|include)",
    "save": "save|write|store|put|export|output|dump|stick|place|pop|record|(write|save|spit) (it|them|) out"
    "|saving|writing|saved|written|stored|exported|putting|exporting|storing|write out|save out|spit out",
    "make": "make|create|produce|generate|build|prepare|(make|build|create) me|put together",
    "read": "read|open|load|use|using|take|grab|import|check|scan|(read|load) in|(open|load|pull|bring) up"
    "|(look|looking) (at|in|through|inside)|(go|going|read|run) through|(start|starting) (with|from)"
    "|based on|according to|going by|given|i have|i've got|we have|have a look (at|in)|take a look (at|in)",
    "count": "count|count up|tally|tally up|(count|tally|) how many|(total|) (number|no .|num|#) of|count of"
    "|total (count|number)",
    "sort": "sort|order|rank|arrange|reorder|re-sort|re-order|sorted|ordered|ranked|arranged|sorting"
    "|(put|list) (it|them|) in order|in order",
    "high": "highest|largest|biggest|greatest|most|high|large|big|higher|larger|bigger|max|longest|heaviest"
    "|most expensive|priciest|dearest|tallest|busiest",
    "low": "lowest|smallest|least|fewest|low|small|lower|smaller|min|shortest|lightest|cheapest"
    "|least expensive",
    "first": "first|(at|on|to) top|comes first|at start",
    "a-z": "alphabetically|alphabetical|(in|into|) (alphabetical|alphabetic|alpha|abc|a-z|a to z) order"
    "|(from|) (a-z|a to z|a - z|a – z|a -> z|a → z)|alphabetize|alphabetise|alphabetized|alphabetised",
    "z-a": "(in|into|) (reverse|reversed|descending) (alphabetical|alphabetically|alpha|alphabetic) (order|)"
    "|reverse-alphabetically|(in|) reverse-alphabetical (order|)|(from|in|) (z-a|z to a|z - a|z – a) (order|)",
    "ascending": "(in|) (ascending|increasing|asc) (order|)|going up",
    "descending": "(in|) (descending|decreasing|desc) (order|)|going down",
    "duplicates": "duplicates|dupes|dups|repeats|doubles|repetitions|(duplicate|duplicated|repeated|dupe) <lines>",
    "dedupe": "dedupe|de-dupe|dedup|de-dup|deduplicate|de-duplicate|uniq"
    "|(<remove>|take out|clean out|cut|cut out) (any|all|) (exact|) <duplicates>",
    "deduped": "deduped|de-duped|deduplicated|de-duplicated|(with|) <duplicates> (removed|dropped)"
    "|(<skip>|<without>|with no|no) (any|all|) (exact|) <duplicates>",
    "distinct": "distinct|unique|different",
    "combine": "combine|merge|concatenate|concat|stack|combined|merged|together|pool|join together",
    "containing": "containing|contain|contains|mentioning|mention|mentions|including|include|includes|saying"
    "|say|says|matching|match|matches|with|has|have|having|tagged|marked|flagged",
    "word": "word|words|text|string|phrase|term|name|keyword",
    "per": "per|(by|for|in|at|of|from|on|to|under|within|) each|for every|(grouped|broken down|split) by|by",
    "done": "made|placed|booked|sold|bought|taken|collected|held|based|located|living|live|lives|supplied|written"
    "|assigned|handled|owned|run|taught|came|come|comes|belonging|belong|belongs|working|work|works|spent",
    "new": "(new|extra|additional|computed|calculated|one extra|one more|) (last|final|)",
    "last": "(at|on|to) (end|right|far right)|as (last|final) column",
    "money": "dollars|pounds|euros|quid|bucks|usd|gbp|eur",
}

# Ways to say the values of an `enum` argument, beside the value itself.
_IS = "(<is>|)"
OPTIONS = {
    "=": f"<is>|{_IS} (equal to|exactly|set to|marked|marked as|listed as)|equals|equal|=|==|:|says|reads",
    "!=": f"{_IS} (<not>|<not> equal (to|)|other than|anything (but|except|other than))|(does|do) not equal|!=|<>",
    ">": f"{_IS} (strictly|) (over|above|north of|(more|greater|higher|larger|bigger|longer|heavier) than|exceeding|>)"
    "|exceeds|exceed|of (over|more than)|(goes|go|went) (over|above)|in excess of",
    "<": f"{_IS} (strictly|) (under|below|(less|fewer|lower|smaller|shorter|lighter|cheaper) than|<)"
    "|of (under|less than)|(falls|fall|drops|dropped) (below|under)",
    ">=": f"({_IS}|of) (at least|(no|not) (less|fewer|lower) than|(greater|more) than or equal to|>=|≥|at or above)",
    "<=": f"({_IS}|of) (at most|(no|not) (more|greater|higher) than|less than or equal to|<=|≤|at or below|up to)",
    "contains": "contains|containing|contain|includes|include|mentions|mention|mentioning",
    "not contains": "(do|does|) <not> (contain|containing|include|mention|mentioning)",
    "starts with": "(starts|start|starting|begins|begin|beginning) with",
    "ends with": "(ends|end|ending) (with|in)",
    **dict.fromkeys(("in", "not in", "empty", "not empty"), ""),  # These take a list, or no value.
    "sum": "sum|total|one (grand|) total|adding up|(sum|add|total|tot|tally) up|summed|summing|(grand|overall|combined|sum) total|combined"
    "|totals|sums|totalled|totaled|totalling|(add|adds|added) up (to|)|add together|(add|sum|total) (it|them) up",
    "average": "average|mean|avg|averages|averaged|averaging|on average|average out",
    "median": "median",
    "min": "min|minimum|lowest|smallest|shortest|lightest|cheapest",
    "max": "max|maximum|highest|largest|biggest|greatest|longest|heaviest",
    "+": "plus|+|added to",
    "-": "minus|-",
    "*": "times|*|x|×|multiplied by",
    "/": "divided by|/|÷",
    "power": "to the power (of|)|^",
    "percent of": "(percent|per cent|%) of",
    "upper": "upper|uppercase|upper-case|upper case|capitals|all caps",
    "lower": "lowercase|lower-case|lower case",
}
_PAIRS = {"=": "!=", ">": "<=", "<": ">=", "contains": "not contains", "in": "not in", "empty": "not empty"}
OPPOSITES = _PAIRS | {second: first for first, second in _PAIRS.items()}

_FORMATS = {
    ".csv": "csv|comma separated|comma-separated",
    ".tsv": "tsv|tab separated|tab-separated",
    ".json": "json",
    ".jsonl": "jsonl|json lines",
    ".xlsx": "xlsx|excel",
    ".md": "markdown|md",
    ".txt": "plain text|txt|text (file|list)",
}
_NEW_FILE = "(new|separate|fresh|single|one|) <file> (,|:|) (<called>|at|)"

# What words can do without naming a command. A mark's name is the kind of value that it takes.
ROLES = [
    ("filler", "the|a|an|all|every|any|my|our|me|us|just|only|now|also|of|in|from|for|on|there|whole|entire|full"),
    ("filler", "<is>|that|do|does|did|among|amongst|across|within|out of|still|its|their|it's|that's|be|been|<file>"),
    ("filler", "i|we|you|u|i'd|we'd|i'm|can|could|would|will|(need|needs|want|like|love|have) to"),
    ("wish", "need|want|like|love|(can|could) (i|we) (have|get)"),
    ("filler", "please|pls|plz|kindly|thanks|thank you|many thanks|thx|cheers|ta|hi|hey|hello|ok|okay|right|so|yo"),
    ("filler", "go ahead|let's|lets|quick|quickly|simply|quick (one|question|job|favour|favor|thing)|if (you|we|i)"),
    ("filler", "(good|) morning|when you (get|have) (chance|moment|sec|second|minute)|when you can|you don't mind"),
    ("filler", "you mind|be so kind as to|(do me|as) (favour|favor)|sorry|asap|possible|if possible|wondering|help me"),
    ("filler", "(thanks|thank you) (so much|very much|in advance|lot)|much appreciated|that would be great|you to"),
    ("filler", "altogether|all together|overall|in total|all told|left|left over|remain|remains|exactly|actually"),
    ("filler", "listed|recorded|logged|data|dataset|contents|content|everything|currently|inside|sitting|considering"),
    ("filler", "appear|appears|(show|shows) up|exist|exists|comes to|come to|end up"),
    ("filler", "one per line|one row|(keep|keeping|with|under) same name|version|for good|one (to|on) (each|) line|(for|among|across) [vendors](column) (whose|with|where|who|that)"),
    ("filler", "<done> (in|from|on|for)|(keep|keeping) first (of each|one|occurrence|occurrences|copy) (of each|)"),
    ("filler", "(keep|keeping|preserve|preserving|in) (their|) (original|same|existing) order|counting only"),
    ("filler", "(with|keep|keeping|) (all|same|every) <columns>|(with|keep|keeping|including) (header|headers) (row|)"),
    ("link", "which|who|whose|where|with|has|have|had|having|got|showing|listing|holding|containing|giving|contain|contains|hold|holds"),
    ("pause", ",|and|.|;|:|-|–|—|?|!|&|, but|but only"),
    ("then", "then|next|after that|afterwards|finally|lastly|->|=>|→|&&|once (that's|that is|) done"),
    ("verb", "<keep>|work out|calculate|compute|figure out|find out|determine|check|see"),
    ("show", "show|display|print|list|give me|(print|list) out|output|return|let me see|cat"),
    ("ask", "what|what's|whats|tell (me|us)|let (me|us) know|report|report back|say|know|how much|what do you get"
     "|, (just|only) the (number|figure)"),
    ("save", "<save>|<make>|convert|turn|transform|send"),
    ("copy", "copy"),
    ("not", "<not>|<without>|<skip>|outside|never|all but"),
    ("not", "<remove> {@edits}"),
    ("it", "<it>|(that|this) <file>"),
    ("filler", "<file>"),
    ("those", "them|those|these|they"),
    ("rest", "rest|remainder|others|everything else"),
    ("them", "results|matches|filtered|remaining|matching|resulting|<lines>|<rows>|everyone|everybody|anyone|anything"),
    ("figure", "(the|that|this) (total|sum|count|number|average|mean|figure|answer|product|difference)"),
    ("figures", "totals|sums|counts|averages|means|tallies|summary|breakdown|tally"),
    ("source", "(<read>|) (<file> (<called>|)|) [a.txt](file)"),
    ("source", "(filter|narrow|limit|restrict|cut|trim|reduce|whittle|pare) (down|) [a.txt](file) (down|) (to|by)"),
    ("source", "(original|source) (<file>|one|)|same file|the log (file|) {@which=original}"),
    ("source", "the (copy|backup|new file|new copy|backup copy|duplicate) {@which=latest}"),
    ("target", f"(to|into|as|onto|->|=>|→|>|over to|across to) ({_NEW_FILE}|) [b.txt](path)"),
    ("target", "(to|into|in|inside|under|over to|over into) (<folder> (<called>|)|) [backup](folder) (<folder>|)"),
    ("target", "((call|name|calling|naming) (it|them|<file>|<it>|copy)|<called>|under (the|) name) [b.txt](path)"),
    ("target", f"(in|at|under|) ({_NEW_FILE}|) [b.txt](new) {{@guessed}}"),
    ("target", "<save> (<it>|results|) (in|over) [b.txt](path)"),
    ("target", "(goes|go|going|should go|to go|should end up|should be saved) (in|into|to) [b.txt](path)"),
    ("target", "[b.txt](new) (should|must|to|that|which|) (=|be|get|gets|have|has|hold|holds|contain|contains|list|lists"
     "|show|shows|containing|holding|listing|showing)"),
    ("target", "(<save> (<it>|<them>|)|) (in place|in-place|(back|) (to|into|in|over) (same file|itself|original (file|)))"
     " {@which=original}"),
    ("target", "(save|write) (<it>|<them>|file|) (back (to it|)|over it)|save (file|changes)|under same name"
     "|(overwrite|overwriting|update|updating|edit|editing) (it|file|original (file|)) (directly|itself|) {@which=original}"),
    ("unsaved", "(without|don't|do not|no need to) (saving|save|writing|write) (anything|it|a file|any files|)"),
    ("untouched", "(without|don't|do not) (changing|change|touching|touch|modifying|modify) (anything|it|file|original)"
     "|(leave|leaving|keep|keeping) (original (file|)|file) (alone|untouched|as it is|as is|unchanged|intact|where it is)"
     "|(keep|keeping) original|original (stays|should stay|must stay) (put|as it is|as is|unchanged|where it is)"),
    *(("format", f"(as|to|into|) ({words}) (table|file|format|version|copy|array|workbook|) (<called>|) {{@ending={ending}}}")
      for ending, words in _FORMATS.items()),
]  # fmt: skip

# A request that starts like this wants an answer that no step gives.
YES_OR_NO = (
    "is|are|was|were|does|did|has|where|do (we|i|any|all|the)|have (we|i|any)|(can|could) i (delete|remove)"
)

# What the rows of many tables are. A table's own name, and `order` in `order_id`, count too.
ROW_NOUNS = "transactions payments purchases expenses orders bookings sales people things cases jobs readings"

LABELS = (
    "id",
    "name",
    "title",
    "email",
    "code",
    "sku",
    "ref",
    "isbn",
    "phone",
    "address",
    "username",
    "surname",
)

# After a comma or "and", one of these starts the next step. Other words go on describing this one.
VERBS = frozenset(
    "add alphabetise alphabetize append arrange average back build calculate change check choose collect combine "
    "compute concatenate convert copy count create cut de-dupe de-duplicate dedup dedupe deduplicate delete discard "
    "display ditch divide drop dump duplicate exclude export extract filter find generate get give grab grep group "
    "how ignore keep leave let limit list load look make merge move multiply narrow omit open order output pick pop "
    "print produce pull put rank read remove rename reorder replace report restrict return round save search select "
    "show skip sort stick store strip subtract sum swap take tally tell throw total trim turn what what's work write"
    .split()
)  # fmt: skip

# Unquoted, these describe a text and are not the text itself.
DESCRIPTIVE = frozenset(
    "blank empty long short odd even other bad good valid invalid wrong important new old nothing something "
    "space spaces tab tabs comma commas dash dashes hyphen hyphens underscore underscores semicolon semicolons "
    "newline newlines digit digits number numbers letter letters capital date dates time times today today's "
    "tomorrow yesterday url urls link links address addresses email emails comment comments header heading "
    "words characters whitespace punctuation or nor unless no each last second files".split()
)  # fmt: skip

UNITS = frozenset(
    "id kg g km m cm mm mi miles l ml litres liters min mins minutes hours hrs h s sec secs seconds ms days "
    "usd gbp eur pct percent c f kwh mb gb lb lbs ft name no on at by".split()
)  # fmt: skip
