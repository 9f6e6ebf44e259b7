format: 1
name: invoice-fields
description: Extract the named fields from every PDF and Word (.docx) file in a folder into a table file, one row per document.
phrasings:
  - Get the [invoice number, date and total](fields) from every PDF and Word file in [invoices-2026-11](folder) into [invoices-2026-11.csv](output)
  - Extract [invoice number, date and total](fields) from the PDFs and Word docs in [invoices-2026-11](folder) and save them to [invoices-2026-11.csv](output)
  - '[invoices-2026-11](folder) PDF and Word files to [invoices-2026-11.csv](output): [invoice number, date and total](fields)'
  - Make [invoices-2026-11.csv](output) with the [invoice number, date and total](fields) of each PDF or Word document in [invoices-2026-11](folder)
  - Can you read the PDF and Word files in [invoices-2026-11](folder) and list their [invoice number, date and total](fields) in [invoices-2026-11.csv](output)?
  - Pull the [invoice number, date and total](fields) out of all PDF and docx files in [invoices-2026-11](folder) into [invoices-2026-11.csv](output)
  - For each PDF or Word file in [invoices-2026-11](folder), write its [invoice number, date and total](fields) to [invoices-2026-11.csv](output)
  - '[invoice number, date and total](fields) from pdf and docx in [invoices-2026-11](folder) -> [invoices-2026-11.csv](output)'
  - I need [invoices-2026-11.csv](output) to list the [invoice number, date and total](fields) for all the Word and PDF files in [invoices-2026-11](folder)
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
      - id: values
        run: language.extract
        with:
          text: '{{ doc.text }}'
          fields: '{{ fields }}'
          instructions: Give identifiers as printed, dates as YYYY-MM-DD, and amounts as plain numbers without currency or thousands separators. An unqualified date is the document's issue date; an unqualified total is the final amount including tax.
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
