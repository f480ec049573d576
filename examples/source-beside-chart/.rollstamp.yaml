# The chart reads a Secret that is applied beside it.
targets:
  - name: api
    helm: { chart: chart }
    with: [secrets]
