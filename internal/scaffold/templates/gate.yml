name: Airlock gate

# GitHub counts a skipped job as passed, so this one has no filter, no `if` and no `needs`.
on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  merge_group:

permissions: {}

jobs:
  gate:
    name: airlock/gate
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      pull-requests: read # to find a merge group's pull request
    steps:
      - uses: [[ .Action ]]
        with:
          command: check
[[- template "org" . ]]
