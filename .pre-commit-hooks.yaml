- id: merge-train-fragments
  name: release fragments
  description: Validates the release fragments among the files being committed.
  entry: merge-train fragments --only-fragments
  language: python
  # The default, `file`, would leave out symbolic links.
  types: []
  require_serial: true
