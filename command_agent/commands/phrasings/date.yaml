# How people ask about dates. docs/builtin-planner.md explains the notation.
date.add:
  - add [10](days) days to [2024-03-01](date)
  - (add|(date|day) (is|falls|comes|will it be|)|count|go|) ([10](days) (day|days)|[2](weeks) (week|weeks)|[3](months) (month|months)|[1](years) (year|years)) (to|after|later than|(on|forward|) from) [2024-03-01](date)
  - ((date|day) (is|was|falls|comes|)|count|go|) ([10](days) (day|days)|[2](weeks) (week|weeks)|[3](months) (month|months)|[1](years) (year|years)) (before|earlier than|prior to|back from) [2024-03-01](date) {earlier=true}
  - (subtract|take) ([10](days) (day|days)|[2](weeks) (week|weeks)|[3](months) (month|months)|[1](years) (year|years)) (from|off) [2024-03-01](date) {earlier=true}
  - "[2024-03-01](date) (plus|+) ([10](days) (day|days)|[2](weeks) (week|weeks)|[3](months) (month|months))"
  - "[2024-03-01](date) minus ([10](days) (day|days)|[2](weeks) (week|weeks)|[3](months) (month|months)) {earlier=true}"
  - "... (answer|(give me|tell me|) (date|it)|) (as|in|) (format|) (yyyy-mm-dd|iso) (format|date|)|(give|tell) me date"
  - '{@order=280 @label="add to $date" @label.earlier="go back from $date"}'

date.difference:
  - how many days from [2024-03-01](start) to [2024-04-15](end)
  - (<count>|) days (are there|) (between|from) [2024-03-01](start) (and|to|until) [2024-04-15](end)
  - (<count>|) days (are there|) (until|till) [2024-04-15](end) {start=today}
  - (<count>|) days since [2024-04-15](start) {end=today}
  - '{@label="count the days from $start to $end"}'

date.format:
  - what day of the week is [2024-03-01](date) {format=%A}
  - '{@label="name the weekday of $date"}'
