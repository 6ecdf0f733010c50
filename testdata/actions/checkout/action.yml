name: Checkout
description: Stands in for actions/checkout under act, with the same shallow clone
inputs:
  persist-credentials:
    description: Ignored, as this clone needs none
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        git clone --quiet --depth=1 "file://$STAND_IN_REPOSITORY" .
        git remote set-url origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
