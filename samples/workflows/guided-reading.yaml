# command-agent run guided-reading article=article.md
format: 1
name: guided-reading
description: Prepare a summary, a glossary and questions for reading an article
inputs:
  article: {type: string, format: path}
  reader: {type: string, default: a curious newcomer, description: who will read it}
steps:
  - id: load
    run: file.read
    with: {path: "{{ article }}"}
  - id: guide
    parallel: 3
    steps:
      - id: summary
        run: language.summarize
        with: {text: "{{ load.text }}", instructions: "Three sentences, for {{ reader }}."}
      - id: glossary
        run: language.write
        with: {text: "{{ load.text }}", instructions: "List and explain the terms that {{ reader }} may not know."}
      - id: background
        run: language.write
        with: {text: "{{ load.text }}", instructions: "Say what {{ reader }} should know before starting."}
      # This one reads the summary, so it waits for it.
      - id: questions
        run: language.write
        with:
          text: {article: "{{ load.text }}", summary: "{{ summary.text }}"}
          instructions: Ask three questions that the article answers and the summary does not.
    outputs:
      text: |
        ## Before you read

        {{ background.text }}

        ## Summary

        {{ summary.text }}

        ## Glossary

        {{ glossary.text }}

        ## Questions

        {{ questions.text }}
outputs:
  guide: "{{ guide.text }}"
