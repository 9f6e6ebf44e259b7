format: 1
name: invoice-fields
description: Extract the named fields from every PDF and Word (.docx) file in a folder into a table file, one row per document.
phrasings:
  - Get the [invoice number, date and total](fields) from every PDF and Word file in [invoices-2026-11](folder) into [invoices-2026-11.csv](output)
  - Extract the [invoice number, date and total](fields) from every PDF and Word file in [invoices-2026-11](folder) into [invoices-2026-11.csv](output)
  - Pull the [invoice number, date and total](fields) from all PDF and Word files in [invoices-2026-11](folder) into [invoices-2026-11.csv](output)
  - Can you get the [invoice number, date and total](fields) from every PDF and Word file in [invoices-2026-11](folder) into [invoices-2026-11.csv](output)?
  - Please extract the [invoice number, date and total](fields) from each PDF and Word file in [invoices-2026-11](folder) and save them to [invoices-2026-11.csv](output)
  - From every PDF and Word file in [invoices-2026-11](folder), get the [invoice number, date and total](fields) into [invoices-2026-11.csv](output)
  - For each PDF and Word file in [invoices-2026-11](folder), write the [invoice number, date and total](fields) to [invoices-2026-11.csv](output)
  - Make [invoices-2026-11.csv](output) with the [invoice number, date and total](fields) from every PDF and Word file in [invoices-2026-11](folder)
  - Could you read the PDF and Word files in [invoices-2026-11](folder) and put the [invoice number, date and total](fields) in [invoices-2026-11.csv](output)?
  - I need the [invoice number, date and total](fields) from every PDF and Word file in [invoices-2026-11](folder) in [invoices-2026-11.csv](output)
  - '[invoice number, date and total](fields) from [invoices-2026-11](folder) into [invoices-2026-11.csv](output)'
  - Extract [invoice number, date and total](fields) from [invoices-2026-11](folder) to [invoices-2026-11.csv](output)
inputs:
  fields:
    type: array
    items:
      type: string
    description: The values to get from each document
  folder:
    type: string
    format: path
    x-exists: folder
    description: The folder of documents
  output:
    type: string
    format: path
    description: The table to write
steps:
  - id: found
    run: file.list
    with:
      folder: '{{ folder }}'
  - id: docs
    run: python.compute
    with:
      code: |-
        paths = sorted(p for p in found['paths'] if p.lower().endswith(('.pdf', '.docx')) and not p.split('/')[-1].startswith('~$'))
        if not paths:
            raise ValueError('There are no PDF or Word files in ' + folder)
        paths
      values:
        folder: '{{ folder }}'
        found: '{{ found }}'
  - id: extracted
    for_each: '{{ docs.result }}'
    parallel: 4
    steps:
      - id: doc
        run: document.read
        with:
          path: '{{ item }}'
      - id: details
        run: language.extract
        with:
          text: '{{ doc.text }}'
          fields: '{{ fields }}'
          instructions: Give identifiers as printed, dates as YYYY-MM-DD, and amounts as plain numbers. An unqualified date is the document's issue date; an unqualified total is the final amount including tax.
  - id: records
    run: python.compute
    with:
      code: |-
        rows = []
        for p, e in zip(docs['result'], extracted):
            row = {'file': p.split('/')[-1]}
            row.update(e['result'])
            rows.append(row)
        rows
      values:
        docs: '{{ docs }}'
        extracted: '{{ extracted }}'
  - id: saved
    run: table.write
    with:
      rows: '{{ records.result }}'
      path: '{{ output }}'
outputs:
  path: '{{ saved.path }}'
  rows: '{{ records.result }}'
