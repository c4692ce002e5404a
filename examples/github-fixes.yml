name: Quorum

on:
  pull_request:
    # `edited` reviews a pull request again when its base changes.
    types: [opened, synchronize, reopened, edited]
  merge_group:

permissions: {}

# One run at a time for a pull request, so that each reuses the answers of the one before.
concurrency:
  group: quorum-${{ github.event.pull_request.number || github.ref }}

jobs:
  # Make this job's check required. Give it no `if`: a skipped job counts as passed.
  quorum:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    permissions:
      contents: read # the change, and the config on the base branch
      checks: write # the report and its annotations
      pull-requests: write # /quorum comments, and the suggestions
    steps:
      - uses: org/quorum-action@v1
        id: quorum
        with:
          config: .github/quorum.yaml
          api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          cache_key: ${{ secrets.QUORUM_CACHE_KEY }}
          fixes: true
      # Every patch in one file for `git apply`, also those that do not fit a suggestion.
      - if: ${{ !cancelled() && steps.quorum.outputs.patch }}
        uses: actions/upload-artifact@v7
        # Only the review decides this job.
        continue-on-error: true
        with:
          name: quorum-patch
          path: ${{ steps.quorum.outputs.patch }}
          overwrite: true
