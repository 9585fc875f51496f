{{- /* Refuses values that would have no effect, or that conflict. The schema checks each value by itself. */}}

{{- /* Takes (list PREFIX VALUES DEFAULTS CONDITION), and fails if any of those values differs from its default. */}}
{{- define "gputopo.refuseChanged" }}
  {{- $values := index . 1 }}
  {{- range $name, $default := index . 2 }}
    {{- if and (hasKey $values $name) (ne (get $values $name | toJson) (toJson $default)) }}
      {{- fail (printf "%s.%s has no effect %s" (first $) $name (last $)) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- $values := .Values }}
{{- $on := include "gputopo.agentFeatures" . | fromJson }}
{{- $pluginDefaults := dict "form" "gpus" "resourceName" "gputopo.dev/gpu" "deviceList" "auto" "imexChannels" list "xidRecoverySeconds" 600 }}
{{- $probeDefaults := dict "maxBusy" 5 }}
{{- $ncclDefaults := include "gputopo.nccl" (dict "Values" (dict "probes" dict)) | fromJson }}
{{- if not $on.devicePlugin }}
  {{- /* env was the default of release 0.1.0, and `--reuse-values` keeps it. */}}
  {{- $plugin := omit $values.devicePlugin (eq $values.devicePlugin.deviceList "env" | ternary "deviceList" "") }}
  {{- include "gputopo.refuseChanged" (list "devicePlugin" $plugin $pluginDefaults "without devicePlugin.enabled") }}
{{- end }}
{{- if not $on.probes }}
  {{- include "gputopo.refuseChanged" (list "probes" $values.probes $probeDefaults "without probes.enabled") }}
  {{- include "gputopo.refuseChanged" (list "agent" $values.agent (dict "probeMemoryLimit" "4Gi") "without probes.enabled") }}
{{- end }}
{{- $nccl := $values.probes.nccl | default dict }}
{{- if not $on.probes }}
  {{- include "gputopo.refuseChanged" (list "probes.nccl" $nccl (dict "enabled" false) "without probes.enabled") }}
{{- end }}
{{- if not $nccl.enabled }}
  {{- include "gputopo.refuseChanged" (list "probes.nccl" $nccl $ncclDefaults "without probes.nccl.enabled") }}
{{- end }}
{{- if not $values.defaultPolicy.enabled }}
  {{- include "gputopo.refuseChanged" (list "defaultPolicy" $values.defaultPolicy (dict "spec" dict) "without defaultPolicy.enabled") }}
{{- end }}
{{- if not $values.certManager.enabled }}
  {{- include "gputopo.refuseChanged" (list "certManager" $values.certManager (dict "issuerRef" dict) "without certManager.enabled") }}
{{- end }}
{{- if not $values.networkPolicy.enabled }}
  {{- $defaults := dict "apiServerCidrs" list "apiServerPorts" (list 443 6443) "webhookFrom" list "metricsFrom" list }}
  {{- include "gputopo.refuseChanged" (list "networkPolicy" $values.networkPolicy $defaults "without networkPolicy.enabled") }}
{{- end }}
{{- if not (or $values.monitoring.serviceMonitor $values.monitoring.alerts) }}
  {{- include "gputopo.refuseChanged" (list "monitoring" $values.monitoring (dict "labels" dict) "without monitoring.serviceMonitor or monitoring.alerts") }}
{{- end }}
{{- if not $values.monitoring.dashboard }}
  {{- include "gputopo.refuseChanged" (list "monitoring" $values.monitoring (dict "dashboardLabels" (dict "grafana_dashboard" "1")) "without monitoring.dashboard") }}
{{- end }}
{{- if $values.operator.hostNetwork }}
  {{- include "gputopo.refuseChanged" (list "networkPolicy" $values.networkPolicy (dict "webhookFrom" list) "with operator.hostNetwork") }}
  {{- if eq (int $values.webhook.port) 10250 }}
    {{- fail "operator.hostNetwork needs another webhook.port, such as 9443: on the host, the kubelet has 10250" }}
  {{- end }}
  {{- if and $on.hostNetwork (eq (include "gputopo.metricsPort" $values.agent) (include "gputopo.metricsPort" $values.operator)) }}
    {{- fail "agent.metricsPort and operator.metricsPort must differ when both use the host's network" }}
  {{- end }}
{{- end }}
{{- if eq (int $values.webhook.port) (include "gputopo.metricsPort" $values.operator | int) }}
  {{- fail "webhook.port and operator.metricsPort must differ" }}
{{- end }}
{{- range include "gputopo.namedNamespaces" . | fromJsonArray }}
  {{- if has . (include "gputopo.excludedNamespaces" $ | fromJsonArray) }}
    {{- fail (printf "webhook.namespaceSelector has no effect on %s, which is excluded" .) }}
  {{- end }}
{{- end }}
{{- range $labels := list $values.commonLabels $values.agent.podLabels $values.operator.podLabels }}
  {{- range $key, $_ := pick ($labels | default dict) "app.kubernetes.io/name" "app.kubernetes.io/instance" "app.kubernetes.io/component" }}
    {{- fail (printf "the label %s has no effect in commonLabels or podLabels: the chart's selectors need their own value" $key) }}
  {{- end }}
{{- end }}

{{- $names := list }}
{{- range $index, $merged := include "gputopo.agentValues" . | fromJsonArray }}
  {{- $prefix := $merged.pool | empty | ternary "" (printf "agentPools[%d]." $index) }}
  {{- if and $merged.agent.driverRoot $merged.agent.runtimeClassName }}
    {{- fail (print $prefix "agent.driverRoot has no effect with agent.runtimeClassName, whose runtime brings the driver") }}
  {{- end }}
  {{- if $merged.pool }}
    {{- $pool := index $values.agentPools $index }}
    {{- if has $pool.name $names }}
      {{- fail (printf "agentPools: there are two pools named %s" $pool.name) }}
    {{- end }}
    {{- $names = append $names $pool.name }}
    {{- range slice $values.agentPools 0 $index }}
      {{- if deepEqual $pool.nodeSelector (mergeOverwrite (deepCopy $pool.nodeSelector) .nodeSelector) }}
        {{- fail (printf "agentPools: %s has no effect, as the earlier pool %s selects all its nodes" $pool.name .name) }}
      {{- end }}
    {{- end }}
    {{- range $name, $_ := pick ($pool.agent | default dict) "startupTaint" "degradedTaint" "confine" "serviceAccount" "metricsPort" }}
      {{- fail (printf "%sagent.%s has no effect: all pools share agent.%s" $prefix $name $name) }}
    {{- end }}
    {{- if not $merged.probes.enabled }}
      {{- include "gputopo.refuseChanged" (list (print $prefix "probes") ($pool.probes | default dict) $probeDefaults "without probes.enabled") }}
    {{- end }}
    {{- if not (and $merged.probes.enabled (dig "nccl" "enabled" false $merged.probes)) }}
      {{- include "gputopo.refuseChanged" (list (print $prefix "probes.nccl") (dig "probes" "nccl" dict $pool) $ncclDefaults "unless probes.enabled and probes.nccl.enabled are both set") }}
    {{- end }}
    {{- if not $merged.devicePlugin.enabled }}
      {{- include "gputopo.refuseChanged" (list (print $prefix "devicePlugin") ($pool.devicePlugin | default dict) $pluginDefaults "without devicePlugin.enabled") }}
    {{- end }}
  {{- end }}
{{- end }}
