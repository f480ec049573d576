# One target for each release, as helmfile does not print a release's namespace.
targets:
  - name: shop
    namespace: shop
    command: [helmfile, template, --selector, name=shop]
