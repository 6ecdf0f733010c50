name: Upload
description: Stands in for actions/upload-artifact under act, and uploads a folder to the fake GitHub
inputs:
  name:
    description: The artifact's name
  path:
    description: The folder
outputs:
  artifact-id:
    description: The artifact's id
    value: ${{ steps.upload.outputs.id }}
runs:
  using: composite
  steps:
    - id: upload
      shell: bash
      env:
        NAME: ${{ inputs.name }}
        FOLDER: ${{ inputs.path }}
      run: |
        files=()
        for file in "$FOLDER"/*; do files+=(--form "file=@$file"); done
        id=$(curl --fail --silent --show-error --request PUT "${files[@]}" "$STAND_IN_UPLOADS/$NAME")
        echo "id=$id" >>"$GITHUB_OUTPUT"
