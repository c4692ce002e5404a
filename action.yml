name: Quorum
description: A security merge gate. A finder model proposes flaws and a panel of voters judges each.
branding:
  icon: shield
  color: green

inputs:
  config:
    description: The config file, relative to the repository root. It is read from the base branch.
  policy:
    description: An organisation's policy, as OWNER/REPOSITORY/PATH. It is read from that repository's default branch.
  preset:
    description: The provider, such as anthropic, openai or gemini.
  model:
    description: The model, as its provider names it.
  context_tokens:
    description: The model's context window in tokens. Every request is checked against it.
  base_url:
    description: The provider's URL. Without a preset, an OpenAI-compatible server.
  api_key:
    description: The provider's key, from a secret.
  profiles:
    description: The profiles to run, separated by commas.
  fail_on:
    description: The panel confidence that blocks (high, medium or low). With none, nothing fails the job. Default high.
  min_severity:
    description: The lowest severity that blocks (critical, high, medium or low). Default medium.
  allow_incomplete:
    description: Set to true to accept votes lost to an outage.
  no_model:
    description: Set to true to run the scanner alone. The job then fails, since no panel voted.
  fixes:
    description: Set to true to make a verified patch for each blocking finding. With write access to pull requests, one that fits is also posted as a suggestion.
  leads:
    description: Other scanners' SARIF files, one a line, for the panel to judge.
  ca_file:
    description: A PEM file of private certificate authorities, outside the workspace. It adds to the public ones.
  cache_key:
    description: A secret that signs saved findings and answers. Without it, one is derived from the API key.
  check_name:
    description: The name of the check run that holds the annotations.
    default: Quorum review
  github_token:
    description: Reads the repository and its comments, and writes the check run and any suggestions.
    default: ${{ github.token }}
  org_token:
    description: Reads the policy's repository and the members of teams, which the job's own token cannot.

outputs:
  conclusion:
    description: success, failure or, in an advisory roll-out, neutral.
  exit_code:
    description: 0 passed, 1 blocked, 2 misconfigured, 3 failed, 4 incomplete.
  blocking:
    description: The number of findings that block the merge.
  kept:
    description: The number of findings that the panel kept, blocking or not.
  unreviewed:
    description: The number of findings that the panel could not decide.
  dismissed:
    description: The number of findings that someone overruled.
  discarded:
    description: The number of findings that the panel rejected.
  json:
    description: The path of the JSON result.
  sarif:
    description: The path of the SARIF report.
  markdown:
    description: The path of the Markdown report.
  patch:
    description: The path of one diff with the verified patches, for git apply. It is set only when there is a patch.

runs:
  using: docker
  # Kubernetes runners do not read the image's own.
  entrypoint: /entrypoint.sh
  # A release replaces this with its published image.
  image: Dockerfile
