{{- /* Takes the root, with the Values of one pool. */}}
{{- define "gputopo.daemonSet" }}
{{- $agent := .Values.agent }}
{{- $onHost := not $agent.runtimeClassName }}
{{- $features := "/etc/kubernetes/node-feature-discovery/features.d" }}
{{- $pool := .Values.pool | empty | ternary dict (dict "gputopo.dev/agent-pool" .Values.pool) }}
{{- $plugin := .Values.devicePlugin }}
{{- $mounts := dict }}
{{- if $agent.featureFile }}
{{- $_ := set $mounts "features" (dict "host" $features "path" $features "writes" true) }}
{{- end }}
{{- $probes := .Values.probes.enabled }}
{{- if $probes }}
{{- /* A tmpfs, so the findings outlive the agent but not the boot. */}}
{{- $_ := set $mounts "state" (dict "host" "/run/gputopo" "path" "/state" "writes" true) }}
{{- /* Only the kubelet's checkpoint has the GPUs of init containers, and the names of the log directories map its UIDs to pods. */}}
{{- $_ := set $mounts "device-plugins" (dict "host" "/var/lib/kubelet/device-plugins" "path" "/kubelet/device-plugins") }}
{{- if not $onHost }}
{{- $_ := set $mounts "pod-logs" (dict "host" "/var/log/pods" "path" "/var/log/pods") }}
{{- end }}
{{- end }}
{{- $nccl := include "gputopo.nccl" . | fromJson }}
{{- $allReduce := and $probes $nccl.enabled }}
{{- if and $allReduce $nccl.library (not $nccl.image) (not $onHost) }}
{{- $_ := set $mounts "nccl" (dict "host" $nccl.library "path" $nccl.library "type" "File") }}
{{- end }}
{{- if or .Values.audit.enabled $probes $plugin.enabled }}
{{- $_ := set $mounts "pod-resources" (dict "host" (print $agent.kubeletDir "/pod-resources") "path" "/kubelet/pod-resources") }}
{{- end }}
{{- if $plugin.enabled }}
{{- /* The kubelet keeps its device plugins there, whatever its root directory. */}}
{{- $_ := set $mounts "device-plugins" (dict "host" "/var/lib/kubelet/device-plugins" "path" "/kubelet/device-plugins" "writes" true) }}
{{- $_ := set $mounts "plugins-registry" (dict "host" (print $agent.kubeletDir "/plugins_registry") "path" "/kubelet/plugins_registry") }}
{{- if ne $plugin.deviceList "env" }}
{{- $_ := set $mounts "cdi" (dict "host" "/var/run/cdi" "path" "/cdi" "writes" true) }}
{{- if not $onHost }}
{{- $_ := set $mounts "etc-cdi" (dict "host" "/etc/cdi" "path" "/etc/cdi") }}
{{- end }}
{{- end }}
{{- end }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  namespace: {{ quote .Release.Namespace }}
  name: {{ include "gputopo.name" . }}-agent{{ with .Values.pool }}-{{ . }}{{ end }}
  labels:
    {{- include "gputopo.labels" (list . "agent" $pool) | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- merge (include "gputopo.selector" (list . "agent") | fromYaml) $pool | toYaml | nindent 6 }}
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: {{ $agent.maxUnavailable | toJson }}
  template:
    metadata:
      {{- include "gputopo.podMetadata" (list . "agent" (merge (dict "podLabels" (deepCopy $pool)) $agent)) | nindent 6 }}
    spec:
      serviceAccountName: {{ include "gputopo.name" . }}-agent
      {{- if $probes }}
      hostPID: true
      {{- end }}
      {{- with $agent.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      {{- $startup := $agent.startupTaint | empty | ternary list (list (dict "key" $agent.startupTaint "operator" "Exists")) }}
      {{- /* Always, so that a taint from an earlier setting cannot keep off the agent that would remove it. */}}
      {{- $degraded := dict "key" "gputopo.dev/degraded" "operator" "Exists" }}
      {{- include "gputopo.placement" (list . $agent (append $startup $degraded)) | nindent 6 }}
      {{- if and $allReduce $nccl.image }}
      initContainers:
        - {{ include "gputopo.ncclContainer" $nccl | indent 10 | trim }}
      {{- end }}
      containers:
        - name: agent
          {{- include "gputopo.image" . | nindent 10 }}
          command: {{ include "gputopo.command" "agent" }}
          args:
            - agent
            - --node=$(NODE_NAME)
            {{- include "gputopo.serviceArgs" (list . $agent) | nindent 12 }}
            - --interval={{ int $agent.intervalSeconds }}
            - --withdraw-after={{ int $agent.withdrawAfterSeconds }}
            {{- if $onHost }}
            - --host-root=/host
            {{- end }}
            {{- with $agent.driverRoot }}
            - {{ print "--driver-root=/host" . | quote }}
            {{- end }}
            {{- with $agent.startupTaint }}
            - {{ print "--startup-taint=" . | quote }}
            {{- end }}
            {{- with $agent.degradedTaint }}
            - {{ print "--degraded-taint=" . | quote }}
            {{- end }}
            {{- if $agent.featureFile }}
            - --feature-file={{ $features }}/gputopo
            {{- end }}
            - --kubelet-dir=/kubelet
            {{- if $probes }}
            - --probe
            - --state-dir=/state
            - --max-busy={{ int .Values.probes.maxBusy }}
            {{- end }}
            {{- if $allReduce }}
            - --probe-nccl
            {{- if $nccl.image }}
            - --nccl-library=/nccl/libnccl.so.2
            {{- else if $nccl.library }}
            - {{ print "--nccl-library=" (ternary "/host" "" $onHost) $nccl.library | quote }}
            {{- end }}
            {{- end }}
            {{- if not .Values.audit.enabled }}
            - --no-audit
            {{- end }}
            {{- if $plugin.enabled }}
            - --device-plugin={{ $plugin.form }}
            - --resource-name={{ $plugin.resourceName }}
            - --device-list={{ $plugin.deviceList }}
            {{- if ne $plugin.deviceList "env" }}
            - --cdi-dir=/cdi
            {{- end }}
            - --xid-recovery={{ int $plugin.xidRecoverySeconds }}
            {{- range $plugin.imexChannels }}
            - --imex-channels={{ int . }}
            {{- end }}
            {{- end }}
            {{- with $agent.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}
            # Not a request: the device plugin does not count it.
            - name: NVIDIA_VISIBLE_DEVICES
              value: {{ ternary "void" "all" $onHost }}
            {{- if not $onHost }}
            - name: NVIDIA_DRIVER_CAPABILITIES
              value: {{ ternary "compute,utility" "utility" $probes }}
            {{- end }}
            {{- with $agent.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ include "gputopo.metricsPort" $agent }}, protocol: TCP}
          {{- include "gputopo.probes" 10 | nindent 10 }}
          resources:
            {{- $resources := deepCopy ($agent.resources | default dict) }}
            {{- if and $probes (dig "limits" "memory" "" $resources) }}
            {{- $_ := set $resources.limits "memory" (ternary $nccl.memoryLimit $agent.probeMemoryLimit $nccl.enabled) }}
            {{- end }}
            {{- toYaml $resources | nindent 12 }}
          securityContext:
            {{- if $agent.securityContext }}
            {{- toYaml $agent.securityContext | nindent 12 }}
            {{- else if $onHost }}
            # A hostPath would show the GPUs' device files, but not let them be opened.
            privileged: true
            # NVML makes the device files of a driver that was loaded after the container started.
            runAsUser: 0
            readOnlyRootFilesystem: true
            {{- else if $mounts }}
            # Root owns the host's directories and sockets, so no capability is needed.
            {{- mergeOverwrite (omit (include "gputopo.restricted" . | fromYaml) "runAsNonRoot") (dict "runAsUser" 0) | toYaml | nindent 12 }}
            {{- else }}
            {{- include "gputopo.restricted" . | nindent 12 }}
            {{- end }}
          {{- if or $onHost $mounts $agent.extraVolumeMounts }}
          volumeMounts:
            {{- if $onHost }}
            - name: host
              mountPath: /host
              readOnly: true
              # The GPU Operator mounts its driver later, and again at each upgrade.
              mountPropagation: HostToContainer
            {{- end }}
            {{- range $name, $mount := $mounts }}
            - name: {{ $name }}
              mountPath: {{ $mount.path }}
              {{- if not $mount.writes }}
              readOnly: true
              {{- end }}
            {{- end }}
            {{- if $allReduce }}
            - {name: shm, mountPath: /dev/shm}
            {{- if $nccl.image }}
            - {name: nccl, mountPath: /nccl, readOnly: true}
            {{- end }}
            {{- end }}
            {{- with $agent.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
      {{- if or $onHost $mounts $agent.extraVolumes }}
      volumes:
        {{- if $onHost }}
        - name: host
          hostPath: {path: /, type: Directory}
        {{- end }}
        {{- range $name, $mount := $mounts }}
        - name: {{ $name }}
          hostPath: {path: {{ clean $mount.host | quote }}, type: {{ $mount.type | default "DirectoryOrCreate" }}}
        {{- end }}
        {{- if $allReduce }}
        - name: shm
          emptyDir: {medium: Memory, sizeLimit: {{ $nccl.shmSize }}}
        {{- if $nccl.image }}
        - name: nccl
          emptyDir: {}
        {{- end }}
        {{- end }}
        {{- with $agent.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
{{- end }}

{{- range include "gputopo.agentValues" . | fromJsonArray }}
{{- include "gputopo.daemonSet" (dict "Values" . "Release" $.Release "Chart" $.Chart) }}
{{- end }}
