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
  - { apiGroups: [agent.k8s.elastic.co], resources: [agents], verbs: [list] }
  - { apiGroups: [apm.k8s.elastic.co], resources: [apmservers], verbs: [list] }
  - { apiGroups: [apps.kruise.io], resources: [clonesets, daemonsets, statefulsets], verbs: [list] }
  - { apiGroups: [apps.openshift.io], resources: [deploymentconfigs], verbs: [list] }
  - { apiGroups: [argoproj.io], resources: [rollouts], verbs: [list] }
  - { apiGroups: [beat.k8s.elastic.co], resources: [beats], verbs: [list] }
  - { apiGroups: [elasticsearch.k8s.elastic.co], resources: [elasticsearches], verbs: [list] }
  - { apiGroups: [enterprisesearch.k8s.elastic.co], resources: [enterprisesearches], verbs: [list] }
  - { apiGroups: [flink.apache.org], resources: [flinkdeployments], verbs: [list] }
  - { apiGroups: [grafana.integreatly.org], resources: [grafanas], verbs: [list] }
  - { apiGroups: [kafka.strimzi.io], resources: [kafkabridges, kafkaconnects, kafkamirrormaker2s], verbs: [list] }
  - { apiGroups: [keda.sh], resources: [scaledjobs], verbs: [list] }
  - { apiGroups: [kibana.k8s.elastic.co], resources: [kibanas], verbs: [list] }
  - { apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [list] }
  - { apiGroups: [logstash.k8s.elastic.co], resources: [logstashes], verbs: [list] }
  - { apiGroups: [maps.k8s.elastic.co], resources: [elasticmapsservers], verbs: [list] }
  - { apiGroups: [monitoring.coreos.com], resources: [alertmanagers, prometheusagents, prometheuses, thanosrulers], verbs: [list] }
  - { apiGroups: [opentelemetry.io], resources: [opampbridges, opentelemetrycollectors, targetallocators], verbs: [list] }
  - { apiGroups: [operator.victoriametrics.com], resources: [vlagents, vlclusters, vlsingles, vmagents, vmalertmanagers, vmalerts, vmanomalies, vmauths, vmclusters, vmsingles, vtclusters, vtsingles], verbs: [list] }
  - { apiGroups: [postgresql.cnpg.io], resources: [clusters, poolers], verbs: [list] }
  - { apiGroups: [rabbitmq.com], resources: [rabbitmqclusters], verbs: [list] }
  - { apiGroups: [ray.io], resources: [rayclusters, rayservices], verbs: [list] }
  - { apiGroups: [serving.knative.dev], resources: [services], verbs: [list] }
