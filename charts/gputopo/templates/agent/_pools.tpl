{{/*
The values for each DaemonSet, as a JSON list: one for each of agentPools, and last the one for all other nodes.
Each has `pool`, which is its name or empty, and a node affinity that leaves out the nodes of the pools before it.
*/}}
{{- define "gputopo.agentValues" -}}
{{- $all := list }}
{{- $earlier := list }}
{{- range $pool := append (.Values.agentPools | default list) dict }}
  {{- $values := omit $.Values "policies" "agentPools" | toJson | fromJson }}
  {{- $_ := set $values "pool" ($pool.name | default "") }}
  {{- range $section, $replacements := omit $pool "name" "nodeSelector" }}
    {{- range $field, $value := $replacements }}
      {{- $_ := set (get $values $section) $field $value }}
    {{- end }}
  {{- end }}
  {{- with $pool.nodeSelector }}
    {{- $_ := set $values.agent "nodeSelector" (merge (deepCopy .) ($values.agent.nodeSelector | default dict)) }}
  {{- end }}
  {{- $excluded := $earlier }}
  {{- if $values.agent.runtimeClassName }}
    {{- /* The runtime mounts the driver into the container, which must go while the GPU Operator upgrades it. */}}
    {{- range $client := list "nvidia.com/gpu.deploy.client" "nvidia.com/gpu.deploy.device-plugin" }}
      {{- $excluded = concat $excluded (list (dict $client "paused-for-driver-upgrade") (dict $client "paused-for-mig-change")) }}
    {{- end }}
  {{- end }}
  {{- if $excluded }}
    {{- $_ := set $values.agent "affinity" (include "gputopo.affinityWithout" (list ($values.agent.affinity | default dict) $excluded) | fromJson) }}
  {{- end }}
  {{- $all = append $all $values }}
  {{- $earlier = append $earlier $pool.nodeSelector }}
{{- end }}
{{- toJson $all }}
{{- end }}

{{/*
Takes (list AFFINITY SELECTORS). A node is outside a selector if any one label differs, so each term is
repeated for each label of each selector.
*/}}
{{- define "gputopo.affinityWithout" -}}
{{- $affinity := deepCopy (first .) }}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" }}
{{- $terms := dig "nodeAffinity" $required "nodeSelectorTerms" (list dict) $affinity }}
{{- range $selector := last . }}
  {{- $narrowed := list }}
  {{- range $term := $terms }}
    {{- range $key, $value := $selector }}
      {{- $outside := dict "key" $key "operator" "NotIn" "values" (list $value) }}
      {{- $narrowed = append $narrowed (set (deepCopy $term) "matchExpressions" (append ($term.matchExpressions | default list) $outside)) }}
    {{- end }}
  {{- end }}
  {{- if gt (len $narrowed) 256 }}
    {{- fail "agentPools: keeping the pools apart takes more than 256 node selector terms. Select each pool by one label" }}
  {{- end }}
  {{- $terms = $narrowed }}
{{- end }}
{{- set $affinity "nodeAffinity" (set ($affinity.nodeAffinity | default dict) $required (dict "nodeSelectorTerms" $terms)) | toJson }}
{{- end }}

{{/* What is on for at least one DaemonSet, as a JSON object. All agents share one service account. */}}
{{- define "gputopo.agentFeatures" -}}
{{- $on := dict }}
{{- range include "gputopo.agentValues" . | fromJsonArray }}
  {{- $_ := merge $on (dict "probes" .probes.enabled "devicePlugin" .devicePlugin.enabled "hostNetwork" .agent.hostNetwork) }}
{{- end }}
{{- toJson $on }}
{{- end }}
