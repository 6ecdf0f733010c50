version: 1
approvals: {role: maintain, users: [ana, "@bo"], by-requester: true, expire: 2d}
paths:
  deny: ["*.pem", secrets/]
  flag: [migrations/**]
  permit: [.github/dependabot.yml]
patch: {max-files: 50, max-size: 2MiB}
waive: [resources]
signers:
  seal:
    - key: |
        -----BEGIN PUBLIC KEY-----
        MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEWE0Zi0JP74L53D18dc8iovUJoB+c
        ZC8WYsSn2CutVSBaV7Ir1UBckH/KG9uXHj4UB+rtfH7782uzARQig4JidA==
        -----END PUBLIC KEY-----
  receipt:
    - {workflow: .github/workflows/airlock-release.yml, environment: release}
sigstore:
  trusted-root: .github/sigstore-root.json
agent-accounts: ["helper[bot]"]
