# A change to one file can break another that uses it, so these two hooks take whole packs, not the
# files that changed. Name yours in `args`.
- id: rwc-check
  name: rwc check
  description: Reports errors and warnings in rule files.
  entry: rwc check --strict
  args: [.]
  language: python
  files: \.rw$
  pass_filenames: false
- id: rwc-test
  name: rwc test
  description: Runs the test blocks of rule files.
  entry: rwc test
  args: [.]
  language: python
  files: \.rw$
  pass_filenames: false
# Layout is a matter of one file, so this hook takes those that changed.
- id: rwc-fmt
  name: rwc fmt
  description: Gives rule files the standard layout.
  entry: rwc fmt
  language: python
  files: \.rw$
