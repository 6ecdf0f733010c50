name: Confirm on GitHub

# Asks the real GitHub what the tests ask of a fake. docs/github-unconfirmed.md says how to read it.
# Run it in a public fork that you can throw away: it writes scratch refs and opens a pull request.
on:
  workflow_dispatch:

permissions: {}

jobs:
  sandbox:
    name: sandbox
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./
        with:
          config: .github/confirm/task.yml

  api:
    name: api
    needs: sandbox
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: airlock-confirm
    permissions:
      actions: read # to read the environment, its approvals and the artifacts
      contents: write # to make and remove scratch refs
      pull-requests: write # to open and close a scratch pull request
      id-token: write # to ask for the job's identity
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: .github/confirm/api.sh
        env:
          GH_TOKEN: ${{ github.token }}
