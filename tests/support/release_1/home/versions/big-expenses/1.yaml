format: 1
name: big-expenses
description: Read <source>, keep the rows where <column> > <threshold>, write <target>
phrasings:
  - read [march.csv](source), keep the rows where [amount](column) is over [200](threshold) and save them to [big.csv](target)
inputs:
  source:
    type: string
    format: path
    x-exists: file
  column:
    type: string
    format: column
    default: amount
  threshold:
    type: number
  target:
    type: string
    format: path
steps:
  - id: read
    run: table.read
    with:
      path: '{{ source }}'
  - id: filter
    run: table.filter
    with:
      rows: '{{ read.rows }}'
      column: '{{ column }}'
      op: '>'
      value: '{{ threshold }}'
  - id: write
    run: table.write
    with:
      rows: '{{ filter.rows }}'
      path: '{{ target }}'
outputs:
  path: '{{ write.path }}'
