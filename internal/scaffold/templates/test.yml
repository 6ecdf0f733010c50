name: Airlock boundaries

on:
  pull_request:
  schedule:
    - cron: "17 3 * * 1" # the runner's image changes every week

permissions: {}

jobs:
  test:
    name: boundaries
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: [[ .Action ]]
        with:
          command: test
[[- template "org" . ]]
