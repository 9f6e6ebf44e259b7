# command-agent run release-notes since=v1.0 --allow shell.run
format: 1
name: release-notes
description: Draft release notes from the commits since a tag
inputs:
  since: {type: string, description: the last release's tag or commit}
  target: {type: string, format: path, default: RELEASE_NOTES.md}
steps:
  - id: log
    run: shell.run
    with:
      # After --end-of-options, git reads the input as a revision even if it starts with a dash.
      args: [git, log, --no-merges, --format=%s, --end-of-options, "{{ since }}..HEAD"]
  - id: release
    if: "{{ log.stdout }}"
    steps:
      - id: draft
        run: language.write
        with:
          instructions: >-
            Write release notes in Markdown from these commit subjects, under the headings Added, Changed
            and Fixed. Leave out empty headings, and changes that users would not notice.
          text: "{{ log.stdout }}"
      - id: save
        run: file.write
        with: {path: "{{ target }}", content: "{{ draft.text }}"}
outputs:
  answer: "{{ release.path if release else 'There are no new commits.' }}"
