# Every Monday at seven, from cron:
#   0 7 * * 1  cd ~/shop && command-agent run weekly-report source=orders.csv --yes --quiet
format: 1
name: weekly-report
description: Write a Markdown report of one week's orders, by product
inputs:
  source: {type: string, format: path, description: "a table with the columns date, product and amount"}
  period: {type: string, default: last week, description: "such as last week, or March 2026"}
  folder: {type: string, format: path, default: reports}
steps:
  - id: week
    run: date.range
    with: {period: "{{ period }}"}
  - id: orders
    run: table.read
    with: {path: "{{ source }}"}
  - id: since
    run: table.filter
    with: {rows: "{{ orders.rows }}", column: date, op: ">=", value: "{{ week.start }}"}
  - id: within
    run: table.filter
    with: {rows: "{{ since.rows }}", column: date, op: "<=", value: "{{ week.end }}"}
  - id: products
    run: table.group
    with: {rows: "{{ within.rows }}", by: [product], function: sum, column: amount}
  - id: save
    run: table.write
    with: {rows: "{{ products.rows }}", path: "{{ folder }}/{{ week.start }}-to-{{ week.end }}.md"}
outputs:
  path: "{{ save.path }}"
