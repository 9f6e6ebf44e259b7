format: 2
name: mail-sales
description: Total a database's sales by region for a period, chart them, and email the table and the chart.
phrasings:
  - Query [shop.db](database) for sales by region in [November 2026](period), chart it, and mail the table and the chart to [team@example.com](recipient)
  - Email [team@example.com](recipient) a table and chart of [November 2026](period) sales by region from [shop.db](database)
  - '[shop.db](database): regional sales for [November 2026](period), table and chart to [team@example.com](recipient)'
  - Total the sales per region in [shop.db](database) for [November 2026](period), plot them and send both the table and plot to [team@example.com](recipient)
  - Can you send [team@example.com](recipient) the sales by region for [November 2026](period) from [shop.db](database), as a table and a chart?
  - From [shop.db](database), break down [November 2026](period) sales by region, graph it, and email the table and graph to [team@example.com](recipient)
  - mail [November 2026](period) sales by region from [shop.db](database) to [team@example.com](recipient), table + chart
  - Chart each region's sales in [November 2026](period) using [shop.db](database) and mail it with the table to [team@example.com](recipient)
  - I need [team@example.com](recipient) to get an email with a chart and table of regional sales in [shop.db](database) for [November 2026](period)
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
