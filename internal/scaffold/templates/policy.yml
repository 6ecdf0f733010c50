# Who may approve what. Only the copy on the default branch counts.
version: 1
approvals:
  role: write
  by-requester: [[ .Solo ]] # whether the person who started a run may approve it
  expire: 14d
[[- if .Private ]]
signers:
  seal:
    - key: |
[[ indent .SealKey ]]
  receipt:
    - key: |
[[ indent .ReceiptKey ]]
[[- end ]]
