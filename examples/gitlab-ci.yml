# Add this to .gitlab-ci.yml, and merge quorum.yaml into the default branch as .gitlab/quorum.yaml.
# Store these as CI/CD variables, masked but not protected, or merge requests will not get them:
#   ANTHROPIC_API_KEY     the model's key, for the example config
#   QUORUM_CACHE_KEY      a random secret, which signs the saved findings
#   QUORUM_GITLAB_TOKEN   a project access token with the scope `api` and the Developer role.
#                         Without it the job still gates, and posts nothing.
# Anyone who can push a branch can read them: see docs/gitlab.md.
# Then turn on "Pipelines must succeed" in the merge request settings.

# That setting looks only at the merge request's pipeline. These rules put your other jobs in it
# too: without them, it holds Quorum alone and a failing test no longer blocks the merge. A job with
# `rules` or `only` of its own must also allow merge requests.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_REF_PROTECTED == "true"
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS
      when: never
    - when: always

.quorum:
  stage: test
  needs: []
  image:
    name: ghcr.io/org/quorum-action:v1
    entrypoint: [""]
  # A default `before_script` would run the merge request's code ahead of its review.
  inherit:
    default: [tags]

quorum:
  extends: .quorum
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  # Add --fixes for verified patches: as suggestions, and in the artifact quorum.patch.
  script:
    - >-
      quorum ci --config-path .gitlab/quorum.yaml --cache-dir .quorum-cache
      --output gitlab=gl-code-quality-report.json --output json=quorum.json
      --output patch=quorum.patch
  # Saved after a failure too, so that a retry gives the same verdict and costs nothing. Without
  # an access token, this is the only place for the findings.
  cache:
    key: quorum-$CI_MERGE_REQUEST_IID
    paths: [.quorum-cache]
    when: always
  artifacts:
    when: always
    paths: [quorum.json, quorum.patch]
    reports:
      codequality: gl-code-quality-report.json

# GitLab Ultimate shows this report as vulnerabilities. It has a job of its own, which succeeds
# when the review blocks.
quorum-sast:
  extends: .quorum
  needs: [quorum]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: always
  variables:
    GIT_STRATEGY: none
  # There is no result to convert after an error, and the job above has reported that.
  allow_failure: true
  script:
    - quorum report quorum.json --format sast >gl-sast-report.json
  artifacts:
    reports:
      sast: gl-sast-report.json

# A merge request shows Code Quality findings only when its target has a report to compare with.
quorum-baseline:
  extends: .quorum
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - echo '[]' >gl-code-quality-report.json
  artifacts:
    expire_in: never
    reports:
      codequality: gl-code-quality-report.json
