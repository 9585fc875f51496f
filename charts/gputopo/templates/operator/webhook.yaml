{{- $name := print (include "gputopo.name" .) "-webhook" }}
{{- $selector := .Values.webhook.namespaceSelector | default dict }}
apiVersion: v1
kind: Service
metadata:
  {{- include "gputopo.metadata" (list . "webhook") | nindent 2 }}
spec:
  selector:
    {{- include "gputopo.selector" (list . "operator") | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: webhook, protocol: TCP}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "gputopo.clusterMetadata" (list . "webhook") | nindent 2 }}
  annotations:
    # AKS would add to the namespace selector, which shows as drift.
    admissions.enforcer/disabled: "true"
webhooks:
  {{- range $step := list "pods" "bindings" "updates" }}
  - name: {{ $step }}.gputopo.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    # The operator adds the caBundle.
    clientConfig:
      service:
        namespace: {{ quote $.Release.Namespace }}
        name: {{ $name }}
        path: /admit
        port: 443
    namespaceSelector:
      {{- with $selector.matchLabels }}
      matchLabels: {{ toJson . }}
      {{- end }}
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ include "gputopo.excludedNamespaces" $ }}
        {{- range $selector.matchExpressions }}
        - {{ toJson . }}
        {{- end }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [{{ eq $step "updates" | ternary "UPDATE" "CREATE" }}]
        scope: Namespaced
    {{- if eq $step "pods" }}
        resources: [pods]
    timeoutSeconds: {{ int $.Values.webhook.creationTimeoutSeconds }}
    # A later webhook may add the user's own variables, or another GPU container.
    reinvocationPolicy: IfNeeded
    matchConditions:
      - name: asks-for-gpus
        expression: >-
          has(object.metadata.annotations) && ['gputopo.dev/gpus', 'gputopo.dev/profile'].exists(key, key in object.metadata.annotations) ||
          has(object.spec.containers) && object.spec.containers.exists(c, has(c.resources) &&
          (has(c.resources.claims) || has(c.resources.limits) && c.resources.limits.exists(name, name.contains('/'))))
    {{- else if eq $step "updates" }}
        resources: [pods]
    timeoutSeconds: {{ int $.Values.webhook.creationTimeoutSeconds }}
    objectSelector:
      matchExpressions: [{key: gputopo.dev/policy, operator: Exists}]
    matchConditions:
      - name: undoes-tuning
        expression: >-
          has(oldObject.metadata.annotations) && 'gputopo.dev/profile' in oldObject.metadata.annotations && (
          oldObject.metadata.annotations.exists(key, key.matches('^gputopo[.]dev/(profile|settled|.+[.].+)$') &&
          !object.metadata.?annotations[?key].hasValue()) ||
          object.spec.?affinity != oldObject.spec.?affinity ||
          object.spec.containers.map(c, [c.?command, c.?args]) != oldObject.spec.containers.map(c, [c.?command, c.?args]))
    {{- else }}
        resources: [pods/binding, bindings]
    timeoutSeconds: {{ int $.Values.webhook.bindingTimeoutSeconds }}
    {{- end }}
  {{- end }}
