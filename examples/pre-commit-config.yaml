# Add this to .pre-commit-config.yaml. It needs the model's key in your environment. It reads the
# config from your working tree, so use it only on branches that you trust.
repos:
  - repo: https://github.com/org/quorum-action
    rev: v1.1.0
    hooks:
      - id: quorum
        args: [--config, .github/quorum.yaml]
