name: Release

# The tag goes on a new commit, whose one change is to record the archives' checksums for the Action.
on:
  workflow_dispatch:
    inputs:
      version:
        description: The version, such as v1.2.3
        required: true

permissions: {}

env:
  VERSION: ${{ inputs.version }}

jobs:
  build:
    name: build
    if: github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - run: '[[ "$VERSION" =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]]'
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
        with:
          go-version-file: go.mod
          cache: false
      - run: make dist
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: dist
          path: dist
          if-no-files-found: error

  publish:
    name: publish
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write # to push the tag and publish the release
      id-token: write # to sign the provenance
      attestations: write # to store it
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: dist
          path: dist
      - uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-checksums: dist/SHA256SUMS
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          address=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$VERSION
          awk -v address="$address" '/_linux_/ { print $1 "  " address "/" $2 }' dist/SHA256SUMS >>action/releases.txt
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --message "Record the binaries of $VERSION" action/releases.txt
          gh auth setup-git
          git push origin "HEAD:refs/tags/$VERSION"
          gh release create "$VERSION" --verify-tag --generate-notes dist/*
