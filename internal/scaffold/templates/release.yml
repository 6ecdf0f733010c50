name: Airlock release

on:
[[- if .Environment ]]
  workflow_call:
    inputs:
      digest:
        description: The parcels that wait for approval
        type: string
        required: true
[[- if .Private ]]
    secrets:
      AIRLOCK_RECEIPT_KEY:
        required: false
[[- end ]]
[[- else ]]
  issue_comment:
    types: [created]
  workflow_dispatch:
    inputs:
      digest:
        description: The parcel's whole digest
        required: true
      decision:
        description: Your decision
        type: choice
        options: [approve, reject]
      reason:
        description: Your reason, which is signed with the decision
[[- end ]]

permissions: {}

jobs:
  # Checks the approver's role, then the seal and the policy. It runs nothing from the parcel.
  release:
    name: release
[[- if not .Environment ]]
    if: >-
      github.event_name == 'workflow_dispatch' || (github.event.sender.type == 'User' &&
      (contains(github.event.comment.body, '/airlock approve') || contains(github.event.comment.body, '/airlock reject')))
[[- end ]]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
[[- if or .Private .Environment ]]
    environment: airlock-release
[[- end ]]
    permissions:
[[- template "release-permissions" . ]]
    steps:
      - uses: [[ .Action ]]
        with:
          command: release
[[- if .Environment ]]
          environment: airlock-release
          digest: ${{ inputs.digest }}
[[- end ]]
[[- if .Private ]]
          signing-key: ${{ secrets.AIRLOCK_RECEIPT_KEY }}
[[- end ]]
[[- template "org" . ]]
