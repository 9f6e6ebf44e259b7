# A plan over the plugin's tools, as a model or another agent would hand it in with `do --plan`.
description: Log hours on a project, and note its new total in a log file
inputs:
  hours: {type: number, value: 3}
  project: {type: string, value: website}
  log: {type: string, format: path, value: totals.txt}
steps:
  - id: entry
    run: timesheet.log
    with: {hours: "{{ hours }}", project: "{{ project }}"}
  - id: note
    run: file.append
    with: {path: "{{ log }}", content: "{{ project }}: {{ entry.result }} hours"}
