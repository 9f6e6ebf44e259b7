format: 2
name: mail-sales
description: Total a database's sales by region for a period, chart them, and email the table and the chart.
phrasings:
  - Query [shop.db](database) for sales by region in [November 2026](period), chart it, and mail the table and the chart to [team@example.com](recipient)
  - Query [shop.db](database) for sales by region in [November 2026](period), plot it, and email the table and the chart to [team@example.com](recipient)
  - Get sales by region in [November 2026](period) from [shop.db](database), chart it, and send the table and the chart to [team@example.com](recipient)
  - Can you query [shop.db](database) for sales by region in [November 2026](period), chart it, and mail the table and the chart to [team@example.com](recipient)?
  - Please pull sales by region for [November 2026](period) from [shop.db](database), make a chart, and email the table and chart to [team@example.com](recipient)
  - Email [team@example.com](recipient) a table and a chart of sales by region in [November 2026](period) from [shop.db](database)
  - From [shop.db](database), get sales by region for [November 2026](period), chart it, and mail both to [team@example.com](recipient)
  - For [November 2026](period), query [shop.db](database) for sales by region, chart it, and send the table and chart to [team@example.com](recipient)
  - Could you send [team@example.com](recipient) the table and chart of [November 2026](period) sales by region from [shop.db](database)?
  - Chart sales by region in [November 2026](period) from [shop.db](database) and mail the table and the chart to [team@example.com](recipient)
  - '[shop.db](database) sales by region [November 2026](period), table and chart to [team@example.com](recipient)'
  - Mail [November 2026](period) sales by region from [shop.db](database) to [team@example.com](recipient) with chart
inputs:
  database:
    type: string
    format: path
    description: The SQLite database
  period:
    type: object
    description: The period of the sales
    format: period
  recipient:
    type: string
    format: email
    description: Who gets the email
steps:
  - id: sales
    run: sql.query
    with:
      database: '{{ database }}'
      query: SELECT COALESCE(c.region, 'Unknown') AS region, ROUND(SUM(o.total), 2) AS sales FROM orders o LEFT JOIN customers c ON c.id = o.customer_id WHERE date(o.ordered_on) BETWEEN :start AND :end GROUP BY 1 ORDER BY 2 DESC
      parameters:
        start: '{{ period.start }}'
        end: '{{ period.end }}'
    expect:
      - that: '{{ sales.count > 0 }}'
        else: There are no orders in that period.
  - id: chart
    run: chart.draw
    with:
      rows: '{{ sales.rows }}'
      x: region
      y:
        - sales
      kind: bar
      path: sales-by-region-{{ period.start }}-to-{{ period.end }}.png
      title: Sales by region, {{ period.start }} to {{ period.end }}
  - id: sheet
    run: table.write
    with:
      rows: '{{ sales.rows }}'
      path: sales-by-region-{{ period.start }}-to-{{ period.end }}.csv
  - id: sent
    run: mail.send
    with:
      to: '{{ recipient }}'
      subject: Sales by region, {{ period.start }} to {{ period.end }}
      body: Attached are the table and the chart of sales by region from {{ period.start }} to {{ period.end }}.
      attachments:
        - '{{ sheet.path }}'
        - '{{ chart.path }}'
outputs:
  sales: '{{ sales.rows }}'
  table: '{{ sheet.path }}'
  chart: '{{ chart.path }}'
  mail_id: '{{ sent.id }}'
