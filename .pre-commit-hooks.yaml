# A change to one file can break another that uses it, so the hooks take whole packs, not the files
# that changed. Name yours in `args`.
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
