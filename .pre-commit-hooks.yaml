- id: quorum
  name: quorum
  description: Reviews what is staged for security flaws, and stops the commit if one blocks.
  entry: quorum --staged --format text
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
