{{ include "gputopo.serviceAccount" (list . "agent") }}
{{- if include "gputopo.rbac" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "gputopo.clusterMetadata" (list . "agent") | nindent 2 }}
rules:
  # With create, an apply would bring a deleted Node back.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
  # For the GpuLinksDegraded condition.
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "gputopo.clusterMetadata" (list . "agent") | nindent 2 }}
{{ include "gputopo.binding" (list . "ClusterRole" "agent" "agent") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  # The Events of a Node live there.
  namespace: default
  {{- include "gputopo.clusterMetadata" (list . "agent") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: default
  {{- include "gputopo.clusterMetadata" (list . "agent") | nindent 2 }}
{{ include "gputopo.binding" (list . "Role" "agent" "agent") }}
{{- end }}
