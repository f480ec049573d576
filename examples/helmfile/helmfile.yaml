releases:
  - name: shop
    namespace: shop
    chart: ../chart
    values:
      - values.yaml
