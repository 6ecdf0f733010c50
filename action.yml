name: Airlock
description: Run agent steps in a tested sandbox, and release only what a person approved
branding:
  icon: lock
  color: blue

inputs:
  command:
    description: One of plan, run, test, seal, release and check
    default: run
  config:
    description: The task file, from the repository's root (default .github/airlock.yml)
  entry:
    description: The matrix entries to run or test, such as none.default (default all)
  model-key:
    description: The model provider's key. It stays outside the sandbox
  signing-key:
    description: For seal and release, a private key in PEM. Without it they sign as the workflow
  token:
    description: The token for GitHub's API
    default: ${{ github.token }}
  org-policy:
    description: The organisation's policy, as OWNER/REPO/PATH@REF
  run:
    description: For a task with no file, a shell command
  agent:
    description: For a task with no file, one of claude-code, codex and gemini
  prompt:
    description: The agent's prompt
  allow:
    description: For a task with no file, the presets and hosts that steps may reach
  environment:
    description: For release, the environment whose reviewers approve
  digest:
    description: For release through an environment, the digest output of seal
  binary-path:
    description: An airlock binary to use in place of the released one

outputs:
  matrix:
    description: 'From plan, the entries as {"entry": [...]}'
    value: ${{ steps.airlock.outputs.matrix }}
  result:
    description: How the command ended, such as changed, sealed, released or skipped
    value: ${{ steps.airlock.outputs.result }}
  digest:
    description: The SHA-256 of each parcel, parted by spaces. From seal, only of those that can be approved
    value: ${{ steps.airlock.outputs.digest }}
  artifact-id:
    description: The artifact that holds the parcels
    value: ${{ steps.upload.outputs.artifact-id }}
  pull-request:
    description: From release, the pull request's address
    value: ${{ steps.airlock.outputs.pull-request }}

runs:
  using: composite
  steps:
    - id: airlock
      name: Airlock
      shell: bash
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_ENTRY: ${{ inputs.entry }}
        INPUT_MODEL_KEY: ${{ inputs.model-key }}
        INPUT_SIGNING_KEY: ${{ inputs.signing-key }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_ORG_POLICY: ${{ inputs.org-policy }}
        INPUT_RUN: ${{ inputs.run }}
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_PROMPT: ${{ inputs.prompt }}
        INPUT_ALLOW: ${{ inputs.allow }}
        INPUT_ENVIRONMENT: ${{ inputs.environment }}
        INPUT_DIGEST: ${{ inputs.digest }}
        INPUT_BINARY_PATH: ${{ inputs.binary-path }}
      # The runner signals only this process, so the binary has to take its place.
      run: |
        binary=$(bash "$GITHUB_ACTION_PATH/action/binary.sh")
        exec "$binary" action

    # Failed and cancelled entries have parcels too.
    - id: upload
      name: Upload the parcels
      if: always() && steps.airlock.outputs.artifact-name != ''
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.airlock.outputs.artifact-name }}
        path: ${{ steps.airlock.outputs.artifact-path }}
        if-no-files-found: error
        include-hidden-files: true # a report may have such a name
        compression-level: 0
        overwrite: true
