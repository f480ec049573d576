# What `prune --apply` needs in one namespace. Without --apply, `list` is enough.
# It asks for the metadata of copies only, but RBAC cannot grant less than `list` on all Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rollstamp-prune
rules:
  - { apiGroups: [""], resources: [configmaps, secrets], verbs: [list, patch, delete] }

  # All that may refer to a copy.
  - { apiGroups: [""], resources: [pods, replicationcontrollers], verbs: [list] }
  - { apiGroups: [apps], resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets], verbs: [list] }
  - { apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list] }

  # Other workload kinds. Drop those that the cluster lacks, and add your customKinds.
  - { apiGroups: [apps.kruise.io], resources: [clonesets, daemonsets, statefulsets], verbs: [list] }
  - { apiGroups: [apps.openshift.io], resources: [deploymentconfigs], verbs: [list] }
  - { apiGroups: [argoproj.io], resources: [rollouts], verbs: [list] }
  - { apiGroups: [serving.knative.dev], resources: [services], verbs: [list] }
