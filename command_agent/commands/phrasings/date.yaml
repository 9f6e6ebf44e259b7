# How people ask about dates. docs/builtin-planner.md explains the notation.
date.add:
  - add [10](days) days to [2024-03-01](date)
  - (add|date (is|will it be|)|) ([10](days) days|[2](weeks) weeks|[3](months) months|[1](years) years) (to|after|from) [2024-03-01](date)
  - '{@label="add to $date"}'

date.difference:
  - how many days from [2024-03-01](start) to [2024-04-15](end)
  - (<count>|) days (are there|) (between|from) [2024-03-01](start) (and|to|until) [2024-04-15](end)
  - (<count>|) days (are there|) (until|till) [2024-04-15](end) {start=today}
  - (<count>|) days since [2024-04-15](start) {end=today}
  - '{@label="count the days from $start to $end"}'

date.format:
  - what day of the week is [2024-03-01](date) {format=%A}
  - '{@label="name the weekday of $date"}'
