[[ define "org" ]]
[[- if .OrgPolicy ]]
          org-policy: [[ .OrgPolicy ]]
[[- end ]]
[[- end ]]

[[ define "release-permissions" ]]
      actions: read # to download the parcel
      contents: write # to store the commit and its receipt
      pull-requests: write # to open the pull request
      issues: write # to answer the approver
[[- if not .Private ]]
      id-token: write # to sign the receipt
[[- end ]]
[[- end ]]
