# What `verify` and `stamp --live` need in one namespace. Secrets are got by name and never listed.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rollstamp-verify
rules:
  - { apiGroups: [""], resources: [configmaps, secrets], verbs: [get] }
  - { apiGroups: [""], resources: [pods], verbs: [list] }
  - { apiGroups: [apps], resources: [deployments, replicasets, statefulsets, daemonsets], verbs: [list] }

  # Other workload kinds. Drop those that the cluster lacks or that --kinds leaves out, and add your --also-kinds.
  - { apiGroups: [argoproj.io], resources: [rollouts], verbs: [list] }
  - { apiGroups: [apps.kruise.io], resources: [clonesets, statefulsets, daemonsets], verbs: [list] }
  - { apiGroups: [serving.knative.dev], resources: [services], verbs: [list] }
  - { apiGroups: [apps.openshift.io], resources: [deploymentconfigs], verbs: [list] }
  - { apiGroups: [""], resources: [replicationcontrollers], verbs: [list] }

  # Producers. Drop those that you do not use.
  - { apiGroups: [bitnami.com], resources: [sealedsecrets], verbs: [list] }
  - { apiGroups: [external-secrets.io], resources: [externalsecrets], verbs: [list] }
  - { apiGroups: [isindir.github.com], resources: [sopssecrets], verbs: [list] }
  - { apiGroups: [secrets.hashicorp.com], resources: [vaultstaticsecrets, vaultdynamicsecrets, vaultpkisecrets], verbs: [list] }
  - { apiGroups: [secrets-store.csi.x-k8s.io], resources: [secretproviderclasses], verbs: [list] }
