# A commit that stages only a ConfigMap, or only deletes a file, can change the stamps in any other file.
# So both hooks always run, and read every tracked manifest.
# A hook without stages would also run after a checkout, a merge or a rebase.
- id: rollstamp
  name: rollstamp
  description: Updates the stamps in pod templates
  language: node
  entry: rollstamp stamp --write --tracked
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"

- id: rollstamp-check
  name: rollstamp check
  description: Fails if a stamp is out of date, and edits nothing
  language: node
  entry: rollstamp check --tracked
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
