{{- if .Values.agent.confine }}
{{- $effects := list (.Values.agent.degradedTaint | default "") }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "gputopo.clusterMetadata" (list . "agent") | nindent 2 }}
spec:
  failurePolicy: Fail
  # One atomic field. Its defaults are spelled out, or GitOps tools would see them as drift.
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [nodes, nodes/status]
        scope: Cluster
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [events]
        scope: Namespaced
  matchConditions:
    - name: an-agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "gputopo.name" . }}-agent'
  variables:
    - name: ownNode
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([''])[0]
    - name: isEvent
      expression: request.resource.resource == 'events'
    - name: after
      expression: dyn(object)
    - name: before
      expression: dyn(oldObject)
    - name: taintsAfter
      expression: variables.after.spec.?taints.orValue([]).filter(taint, taint.key != 'gputopo.dev/degraded')
    - name: taintsBefore
      expression: variables.before.spec.?taints.orValue([]).filter(taint, taint.key != 'gputopo.dev/degraded')
    # Each rule looks both ways, to catch a removal as well as an addition.
    - name: ways
      expression: '[[variables.before, variables.after], [variables.after, variables.before]]'
  validations:
    - expression: >-
        variables.isEvent
        ? variables.after.involvedObject.?kind.orValue('') == 'Node' && variables.after.involvedObject.name == variables.ownNode
        : variables.after.metadata.name == variables.ownNode
      message: a gputopo agent may write only to the Node that it runs on
      reason: Forbidden
    - expression: >-
        variables.isEvent || variables.ways.all(way, way[0].metadata.?labels.orValue({}).all(key,
        key.startsWith('gputopo.dev/') && key != 'gputopo.dev/mode'
        || way[0].metadata.labels[?key] == way[1].metadata.?labels[?key]))
      message: a gputopo agent may change only its own labels
      reason: Forbidden
    # The operator keeps every Node's labels in memory.
    - expression: >-
        variables.isEvent || size(variables.after.metadata.?labels.orValue({})) <= size(variables.before.metadata.?labels.orValue({}))
        || size(variables.after.metadata.labels.filter(key, key.startsWith('gputopo.dev/'))) <= 64
      message: a gputopo agent may set no more than 64 labels
      reason: Forbidden
    - expression: >-
        variables.isEvent || variables.ways.all(way, way[0].metadata.?annotations.orValue({}).all(key,
        key in ['gputopo.dev/topology', 'gputopo.dev/faults']
        || way[0].metadata.annotations[?key] == way[1].metadata.?annotations[?key]))
      message: a gputopo agent may change no annotation but gputopo.dev/topology and gputopo.dev/faults
      reason: Forbidden
    - expression: >-
        variables.isEvent || variables.ways.all(way,
        way[0].spec.all(field, field == 'taints' || way[0].spec[?field] == way[1].spec[?field])
        && way[0].metadata.?ownerReferences == way[1].metadata.?ownerReferences
        && way[0].metadata.?finalizers == way[1].metadata.?finalizers)
      message: a gputopo agent may not change a Node's spec, owners or finalizers
      reason: Forbidden
    - expression: >-
        variables.isEvent || variables.taintsAfter == variables.taintsBefore
        || variables.taintsAfter == variables.taintsBefore.filter(taint, taint.key != {{ toJson .Values.agent.startupTaint }})
      message: a gputopo agent may change no taint but gputopo.dev/degraded, and may only remove its start-up taint
      reason: Forbidden
    - expression: >-
        variables.isEvent || variables.after.spec.?taints.orValue([]).all(taint, taint.key != 'gputopo.dev/degraded'
        || taint in variables.before.spec.?taints.orValue([]) || taint.effect in {{ toJson $effects }})
      message: a gputopo agent may set gputopo.dev/degraded only with the effect in agent.degradedTaint
      reason: Forbidden
    - expression: >-
        variables.isEvent || variables.ways.all(way,
        way[0].status.all(field, field == 'conditions' || way[0].status[?field] == way[1].status[?field])
        && way[0].status.?conditions.orValue([]).all(condition,
        condition.type == 'GpuLinksDegraded' || condition in way[1].status.?conditions.orValue([])))
      message: a gputopo agent may change nothing in a Node's status but the condition GpuLinksDegraded
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "gputopo.clusterMetadata" (list . "agent") | nindent 2 }}
spec:
  policyName: {{ include "gputopo.name" . }}-agent
  validationActions: [Deny]
{{- end }}
