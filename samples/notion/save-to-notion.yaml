format: 1
name: save-to-notion
description: Save a text as a new page of a Notion database
phrasings:
  - Save [the given text](text) into [the given Notion database](database_name). Output [the URL of the created page](page_url).
inputs:
  text: {type: string, description: the given text}
  database_name: {type: string, description: the given Notion database}
steps:
  - id: database
    run: notion.find_database
    with: {database: "{{ database_name }}"}
  - id: page
    run: notion.insert
    with: {database: "{{ database.id }}", text: "{{ text }}"}
    fill:
      properties: {from: [text], hint: "Describe the text, with at most three keywords."}
outputs:
  page_url: "{{ page.url }}"
