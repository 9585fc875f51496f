{{- $own := print (include "gputopo.name" .) "-webhook" }}
{{ include "gputopo.serviceAccount" (list . "operator") }}
{{- if include "gputopo.rbac" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "gputopo.clusterMetadata" (list . "operator") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, pods]
    verbs: [get, list, watch]
  # For the keys of envFrom.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates]
    verbs: [get]
  # To tell whether DRA stands behind nvidia.com/gpu.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses]
    verbs: [list]
  # To leave a gang alone that has a topology constraint of its own.
  - apiGroups: [scheduling.k8s.io, scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [get]
  - apiGroups: [gputopo.dev]
    resources: [gputopologypolicies]
    verbs: [list, watch]
  - apiGroups: [gputopo.dev]
    resources: [gpucliques]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [gputopo.dev]
    resources: [gputopologypolicies/status, gpucliques/status]
    verbs: [patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ $own }}]
    verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "gputopo.clusterMetadata" (list . "operator") | nindent 2 }}
{{ include "gputopo.binding" (list . "ClusterRole" "operator" "operator") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "gputopo.metadata" (list . "operator") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $own }}]
    verbs: [list, watch{{ if not .Values.certManager.enabled }}, patch{{ end }}]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $own }}]
    verbs: [get, patch]
  # A create cannot be limited to a name, and Argo CD would not make a Lease from the chart.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "gputopo.metadata" (list . "operator") | nindent 2 }}
{{ include "gputopo.binding" (list . "Role" "operator" "operator") }}
{{- end }}
