format: 1
name: copy-twice
steps:
  - {id: load, run: table.read, with: {path: march.csv}}
  - {id: one, run: table.write, with: {rows: "{{ load.rows }}", path: one.csv}}
  - {id: two, run: table.write, with: {rows: "{{ load.rows }}", path: two.csv}}
