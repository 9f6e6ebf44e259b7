# How people ask for the sheet commands. docs/builtin-planner.md explains the notation.
sheet.list:
  - (list|show) the sheets (of|in) [budget.xlsx](path)
  - (which|what) sheets are in [budget.xlsx](path)

sheet.append:
  - append [march.csv](rows) to sheet [Orders](sheet) of [budget.xlsx](path)
  - (append|add) (<rows> of|) [march.csv](rows) to sheet [Orders](sheet) (of|in) [budget.xlsx](path)
  - (append|add) (<rows> of|) [march.csv](rows) to [Orders](sheet) sheet (of|in) [budget.xlsx](path)

sheet.set:
  - set (cell|) [B7](cell) to [120](value) in sheet [Budget](sheet) (of|in) [budget.xlsx](path)
  - set (cell|) [B7](cell) (of|in|on) [Budget](sheet) sheet (of|in) [budget.xlsx](path) to [120](value)
  - set (cell|) [B7](cell) (of|in|on) [Budget](sheet) sheet (of|in) [budget.xlsx](path) to ["paid"](value)
  - set cell [B7](cell) (of|in) [budget.xlsx](path) to [120](value)
