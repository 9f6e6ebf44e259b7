format: 1
name: reconcile
description: Match a bank statement with a ledger one to one by reference and amount, into a workbook with the sheets matched, only in bank, only in ledger and summary.
phrasings:
  - 'Reconcile [bank-2026-11.csv](bank_file) with [ledger-2026-11.xlsx](ledger_file) by reference and amount into [reconciliation-2026-11.xlsx](output) with four sheets: matched, only in bank, only in ledger, summary'
  - Reconcile [bank-2026-11.csv](bank_file) with [ledger-2026-11.xlsx](ledger_file) by reference and amount into [reconciliation-2026-11.xlsx](output)
  - 'Match [bank-2026-11.csv](bank_file) against [ledger-2026-11.xlsx](ledger_file) by reference and amount into [reconciliation-2026-11.xlsx](output) with four sheets: matched, only in bank, only in ledger, summary'
  - 'Can you reconcile [bank-2026-11.csv](bank_file) with [ledger-2026-11.xlsx](ledger_file) by reference and amount into [reconciliation-2026-11.xlsx](output) with four sheets: matched, only in bank, only in ledger, summary?'
  - Please reconcile [bank-2026-11.csv](bank_file) against [ledger-2026-11.xlsx](ledger_file) on reference and amount and save it as [reconciliation-2026-11.xlsx](output)
  - Compare [bank-2026-11.csv](bank_file) with [ledger-2026-11.xlsx](ledger_file) by reference and amount and write [reconciliation-2026-11.xlsx](output) with the sheets matched, only in bank, only in ledger, summary
  - 'Create [reconciliation-2026-11.xlsx](output) by reconciling [bank-2026-11.csv](bank_file) with [ledger-2026-11.xlsx](ledger_file) by reference and amount, with four sheets: matched, only in bank, only in ledger, summary'
  - By reference and amount, reconcile [bank-2026-11.csv](bank_file) and [ledger-2026-11.xlsx](ledger_file) into [reconciliation-2026-11.xlsx](output) with sheets matched, only in bank, only in ledger, summary
  - Could you match [bank-2026-11.csv](bank_file) with [ledger-2026-11.xlsx](ledger_file) by reference and amount into [reconciliation-2026-11.xlsx](output)?
  - 'I need [bank-2026-11.csv](bank_file) reconciled with [ledger-2026-11.xlsx](ledger_file) by reference and amount in [reconciliation-2026-11.xlsx](output), with four sheets: matched, only in bank, only in ledger, summary'
  - Reconcile [bank-2026-11.csv](bank_file) with [ledger-2026-11.xlsx](ledger_file) into [reconciliation-2026-11.xlsx](output)
  - Bank rec [bank-2026-11.csv](bank_file) vs [ledger-2026-11.xlsx](ledger_file) to [reconciliation-2026-11.xlsx](output)
inputs:
  bank_file:
    type: string
    format: path
    x-exists: file
    description: The bank statement
  ledger_file:
    type: string
    format: path
    x-exists: file
    description: The ledger
  output:
    type: string
    format: path
    description: The workbook to write
steps:
  - id: bank
    run: table.read
    with:
      path: '{{ bank_file }}'
      decimal: .
  - id: ledger
    run: table.read
    with:
      path: '{{ ledger_file }}'
  - id: matched
    run: table.join
    with:
      rows: '{{ bank.rows }}'
      other: '{{ ledger.rows }}'
      on:
        - Reference
        - Amount
      other_on:
        - Ref
        - Amount
      keep_unmatched: false
      once: true
  - id: only_bank
    run: table.unmatched
    with:
      rows: '{{ bank.rows }}'
      other: '{{ ledger.rows }}'
      on:
        - Reference
        - Amount
      other_on:
        - Ref
        - Amount
      once: true
  - id: only_ledger
    run: table.unmatched
    with:
      rows: '{{ ledger.rows }}'
      other: '{{ bank.rows }}'
      on:
        - Ref
        - Amount
      other_on:
        - Reference
        - Amount
      once: true
  - id: summary
    run: python.compute
    with:
      code: |-
        def total(rows):
            return round(sum(float(str(r['Amount'] or 0).replace(',', '')) for r in rows), 2)
        groups = [('matched', matched['rows']), ('only in bank', only_bank['rows']), ('only in ledger', only_ledger['rows']), ('bank total', bank['rows']), ('ledger total', ledger['rows'])]
        lines = [{'Category': label, 'Count': len(rows), 'Amount': total(rows)} for label, rows in groups]
        lines.append({'Category': 'difference (bank - ledger)', 'Count': bank['count'] - ledger['count'], 'Amount': round(total(bank['rows']) - total(ledger['rows']), 2)})
        lines
      values:
        bank: '{{ bank }}'
        ledger: '{{ ledger }}'
        matched: '{{ matched }}'
        only_bank: '{{ only_bank }}'
        only_ledger: '{{ only_ledger }}'
  - id: save_matched
    run: table.write
    with:
      rows: '{{ matched.rows }}'
      path: '{{ output }}'
      sheet: matched
  - id: save_bank
    run: table.write
    with:
      rows: '{{ only_bank.rows }}'
      path: '{{ output }}'
      sheet: only in bank
  - id: save_ledger
    run: table.write
    with:
      rows: '{{ only_ledger.rows }}'
      path: '{{ output }}'
      sheet: only in ledger
  - id: save_summary
    run: table.write
    with:
      rows: '{{ summary.result }}'
      path: '{{ output }}'
      sheet: summary
outputs:
  path: '{{ save_summary.path }}'
  summary: '{{ summary.result }}'
