# The keys beside this file are samples, and protect nothing. The password of cosign.key is made-up.
version: 1
signers:
  seal:
    - workflow: .github/workflows/airlock.yml
    - key: |
        -----BEGIN PUBLIC KEY-----
        MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE1U/45tDSdJhICwM0mT7EAJlC62CY
        VN4JoyOh15jvch6HFcpe4R4NPEGurOmIGFvcuYqC3RRUd7+pupWEgkCkOA==
        -----END PUBLIC KEY-----
  receipt:
    - key: |
        -----BEGIN PUBLIC KEY-----
        MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE+kBFtoRCC51mozEaHLc/tccq2vJo
        OYQe+pVA0q6YHYI9vJIU5RPkAdBquGPe4ot3MbyCb4+6cdF8VaVZXuTcLQ==
        -----END PUBLIC KEY-----
sigstore:
  issuer: http://127.0.0.1:35597
  trusted-root: .github/sigstore-root.json
