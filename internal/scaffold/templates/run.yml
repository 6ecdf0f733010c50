name: Airlock

on:
[[- if eq .Trigger "issue" ]]
  issues:
    types: [labeled]
[[- else if eq .Trigger "review" ]]
  # A comment runs this file from the default branch. A pull_request event would run the pull request's copy.
  issue_comment:
    types: [created]
[[- else if eq .Trigger "schedule" ]]
  schedule:
    - cron: "17 3 * * *"
[[- else ]]
  workflow_dispatch:
    inputs:
      prompt:
        description: What the agent should do
        required: true
[[- end ]]

permissions: {}

jobs:
  # Fails unless whoever started the run has write access.
  plan:
    name: plan
[[- if eq .Trigger "issue" ]]
    if: github.event.label.name == 'airlock'
[[- else if eq .Trigger "review" ]]
    if: github.event.issue.pull_request && startsWith(github.event.comment.body, '/airlock review')
[[- end ]]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - id: plan
        uses: [[ .Action ]]
        with:
          command: plan
[[- template "org" . ]]

  # The only job that runs agent code. It can neither write nor sign.
  run:
    name: ${{ matrix.entry }}
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    environment: airlock-run
    permissions:
      contents: read
[[- if eq .Trigger "review" ]]
      pull-requests: read # to freeze the pull request
[[- end ]]
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # Steps see this runner's toolchains: choose versions here, with actions/setup-node and the like.
      - uses: [[ .Action ]]
        with:
          entry: ${{ matrix.entry }}
          model-key: ${{ secrets.AIRLOCK_MODEL_KEY }}
[[- if eq .Trigger "dispatch" ]]
          prompt: ${{ inputs.prompt }}
[[- end ]]
[[- template "org" . ]]

  seal:
    name: seal
    needs: [plan, run]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
[[- if .Private ]]
    environment: airlock-seal
[[- end ]]
    permissions:
      contents: read
      actions: read # to download the parcels
[[- if eq .Trigger "review" ]]
      pull-requests: write # to post the review
[[- else ]]
      issues: write # to post the review
[[- end ]]
[[- if not .Private ]]
      id-token: write # to sign the seals
[[- end ]]
[[- if .Environment ]]
    outputs:
      digest: ${{ steps.seal.outputs.digest }}
[[- end ]]
    steps:
      - id: seal
        uses: [[ .Action ]]
        with:
          command: seal
[[- if .Environment ]]
          environment: airlock-release
[[- end ]]
[[- if .Private ]]
          signing-key: ${{ secrets.AIRLOCK_SEAL_KEY }}
[[- end ]]
[[- template "org" . ]]
[[- if .Environment ]]

  # In a file of its own, so that receipts have another signer than seals.
  release:
    needs: seal
    if: ${{ !cancelled() && needs.seal.outputs.digest != '' }}
    permissions:
[[- template "release-permissions" . ]]
    uses: ./.github/workflows/airlock-release.yml
    with:
      digest: ${{ needs.seal.outputs.digest }}
[[- if .Private ]]
    secrets:
      AIRLOCK_RECEIPT_KEY: ${{ secrets.AIRLOCK_RECEIPT_KEY }}
[[- end ]]
[[- end ]]
