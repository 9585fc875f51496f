# scripts/generate writes this from the chart. Change it through kustomization.yaml.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "gputopo"
  name: gputopo-operator
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
spec:
  maxUnavailable: 1
  # A replica that is not ready must not hold up the drain of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: gputopo
      app.kubernetes.io/instance: "gputopo"
      app.kubernetes.io/component: operator
---
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "gputopo"
  name: gputopo-agent
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
---
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "gputopo"
  name: gputopo-operator
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
---
# The operator or cert-manager fills it. As the chart makes it, the operator needs no right to create Secrets.
apiVersion: v1
kind: Secret
metadata:
  namespace: "gputopo"
  name: gputopo-webhook
  labels:
    app.kubernetes.io/component: webhook
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
type: Opaque
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gputopo-agent
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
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
kind: ClusterRole
metadata:
  name: gputopo-operator
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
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
    resourceNames: [gputopo-webhook]
    verbs: [list, watch, patch]
---
# What `gputopo doctor`, `fleet`, `pods` and `explain` read. It is bound to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gputopo-view
  labels:
    app.kubernetes.io/component: view
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [gputopo.dev]
    resources: [gputopologypolicies, gpucliques]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes, namespaces, pods, events]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    verbs: [get, list]
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices, resourceclaims, resourceclaimtemplates, deviceclasses]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gputopo-agent
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gputopo-agent
subjects:
  - kind: ServiceAccount
    name: gputopo-agent
    namespace: "gputopo"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gputopo-operator
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gputopo-operator
subjects:
  - kind: ServiceAccount
    name: gputopo-operator
    namespace: "gputopo"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  # The Events of a Node live there.
  namespace: default
  name: gputopo-agent
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "default"
  name: gputopo-test
  labels:
    app.kubernetes.io/component: test
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
rules:
  - apiGroups: [""]
    resources: [pods/binding]
    resourceNames: [gputopo-self-test]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "gputopo"
  name: gputopo-operator
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [gputopo-webhook]
    verbs: [list, watch, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [gputopo-webhook]
    verbs: [get, patch]
  # A create cannot be limited to a name, and Argo CD would not make a Lease from the chart.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: default
  name: gputopo-agent
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gputopo-agent
subjects:
  - kind: ServiceAccount
    name: gputopo-agent
    namespace: "gputopo"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "default"
  name: gputopo-test
  labels:
    app.kubernetes.io/component: test
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gputopo-test
subjects:
  - kind: ServiceAccount
    name: gputopo-operator
    namespace: "gputopo"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "gputopo"
  name: gputopo-operator
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gputopo-operator
subjects:
  - kind: ServiceAccount
    name: gputopo-operator
    namespace: "gputopo"
---
apiVersion: v1
kind: Service
metadata:
  namespace: "gputopo"
  name: gputopo-webhook
  labels:
    app.kubernetes.io/component: webhook
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
spec:
  selector:
    app.kubernetes.io/name: gputopo
    app.kubernetes.io/instance: "gputopo"
    app.kubernetes.io/component: operator
  ports:
    - {name: https, port: 443, targetPort: webhook, protocol: TCP}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  namespace: "gputopo"
  name: gputopo-agent
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: agent
      app.kubernetes.io/instance: gputopo
      app.kubernetes.io/name: gputopo
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: "25%"
  template:
    metadata:
      labels:
        app.kubernetes.io/component: agent
        app.kubernetes.io/instance: gputopo
        app.kubernetes.io/name: gputopo
    spec:
      serviceAccountName: gputopo-agent
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
      - key: amd.com/gpu
        operator: Exists
      - key: sku
        operator: Equal
        value: gpu
      - key: kubernetes.io/arch
        operator: Exists
      - key: gputopo.dev/degraded
        operator: Exists
      containers:
        - name: agent
          image: "localhost/gputopo:0.3.0"
          imagePullPolicy: IfNotPresent
          command: [/opt/gputopo/runtime/bin/java, "@/opt/gputopo/jvm/agent", -jar, /opt/gputopo/app/gputopo.jar]
          args:
            - agent
            - --node=$(NODE_NAME)
            - --listen=8080
            - --log-format=json
            - --interval=60
            - --withdraw-after=600
            - --host-root=/host
            - --kubelet-dir=/kubelet
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}
            # Not a request: the device plugin does not count it.
            - name: NVIDIA_VISIBLE_DEVICES
              value: void
          ports:
            - {name: metrics, containerPort: 8080, protocol: TCP}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            limits:
              memory: 384Mi
            requests:
              cpu: 10m
              memory: 128Mi
          securityContext:
            # A hostPath would show the GPUs' device files, but not let them be opened.
            privileged: true
            # NVML makes the device files of a driver that was loaded after the container started.
            runAsUser: 0
            readOnlyRootFilesystem: true
          volumeMounts:
            - name: host
              mountPath: /host
              readOnly: true
              # The GPU Operator mounts its driver later, and again at each upgrade.
              mountPropagation: HostToContainer
            - name: pod-resources
              mountPath: /kubelet/pod-resources
              readOnly: true
      volumes:
        - name: host
          hostPath: {path: /, type: Directory}
        - name: pod-resources
          hostPath: {path: "/var/lib/kubelet/pod-resources", type: DirectoryOrCreate}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "gputopo"
  name: gputopo-operator
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: gputopo
      app.kubernetes.io/instance: "gputopo"
      app.kubernetes.io/component: operator
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels:
        app.kubernetes.io/component: operator
        app.kubernetes.io/instance: gputopo
        app.kubernetes.io/name: gputopo
    spec:
      serviceAccountName: gputopo-operator
      terminationGracePeriodSeconds: 30
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: gputopo
              app.kubernetes.io/instance: "gputopo"
              app.kubernetes.io/component: operator
      containers:
        - name: operator
          image: "localhost/gputopo:0.3.0"
          imagePullPolicy: IfNotPresent
          command: [/opt/gputopo/runtime/bin/java, "@/opt/gputopo/jvm/operator", -jar, /opt/gputopo/app/gputopo.jar]
          args:
            - operator
            - --name=gputopo-webhook
            - --port=10250
            - --listen=8080
            - --log-format=json
            - --drain=10
          ports:
            - {name: webhook, containerPort: 10250, protocol: TCP}
            - {name: metrics, containerPort: 8080, protocol: TCP}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: gputopo-webhook
  labels:
    app.kubernetes.io/component: webhook
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
  annotations:
    # AKS would add to the namespace selector, which shows as drift.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: pods.gputopo.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    # The operator adds the caBundle.
    clientConfig:
      service:
        namespace: "gputopo"
        name: gputopo-webhook
        path: /admit
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","gputopo"]
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        scope: Namespaced
        resources: [pods]
    timeoutSeconds: 3
    # A later webhook may add the user's own variables, or another GPU container.
    reinvocationPolicy: IfNeeded
    matchConditions:
      - name: asks-for-gpus
        expression: >-
          has(object.metadata.annotations) && ['gputopo.dev/gpus', 'gputopo.dev/profile'].exists(key, key in object.metadata.annotations) ||
          has(object.spec.containers) && object.spec.containers.exists(c, has(c.resources) &&
          (has(c.resources.claims) || has(c.resources.limits) && c.resources.limits.exists(name, name.contains('/'))))
  - name: bindings.gputopo.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    # The operator adds the caBundle.
    clientConfig:
      service:
        namespace: "gputopo"
        name: gputopo-webhook
        path: /admit
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","gputopo"]
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        scope: Namespaced
        resources: [pods/binding, bindings]
    timeoutSeconds: 1
  - name: updates.gputopo.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    # The operator adds the caBundle.
    clientConfig:
      service:
        namespace: "gputopo"
        name: gputopo-webhook
        path: /admit
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","gputopo"]
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        scope: Namespaced
        resources: [pods]
    timeoutSeconds: 3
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
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gputopo-agent
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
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
      expression: request.userInfo.username == 'system:serviceaccount:gputopo:gputopo-agent'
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
        || variables.taintsAfter == variables.taintsBefore.filter(taint, taint.key != "")
      message: a gputopo agent may change no taint but gputopo.dev/degraded, and may only remove its start-up taint
      reason: Forbidden
    - expression: >-
        variables.isEvent || variables.after.spec.?taints.orValue([]).all(taint, taint.key != 'gputopo.dev/degraded'
        || taint in variables.before.spec.?taints.orValue([]) || taint.effect in [""])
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
  name: gputopo-agent
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: gputopo
    app.kubernetes.io/name: gputopo
spec:
  policyName: gputopo-agent
  validationActions: [Deny]
