package dev.gputopo.cli.network;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.cli.Run;
import dev.gputopo.cli.option.LabelSelectors;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code probe network -f --dry-run}, which needs no cluster. */
class ProbeManifestsTest {
  private static final String MANIFEST =
      """
      apiVersion: resource.k8s.io/v1
      kind: ResourceClaim
      metadata: {name: nic}
      spec: {devices: {requests: [{name: a, exactly: {deviceClassName: rdma}}]}}
      ---
      apiVersion: batch/v1
      kind: Job
      metadata: {name: train, namespace: team, labels: {kueue.x-k8s.io/queue-name: research}}
      spec:
        template:
          metadata:
            labels: {app: private}
            annotations: {k8s.v1.cni.cncf.io/networks: '[{"name": "rail0", "ips": ["private"]}]', vault.example.com/role: private}
          spec:
            serviceAccountName: private
            priorityClassName: private
            imagePullSecrets: [{name: registry}]
            nodeSelector: {pool: a, kubernetes.io/hostname: private}
            tolerations: [{key: nvidia.com/gpu, operator: Exists}]
            resourceClaims: [{name: nic, resourceClaimName: nic}]
            containers:
              - {name: logger, image: private}
              - name: main
                image: example/train
                command: [private]
                livenessProbe: {exec: {command: [private]}}
                resources: {limits: {nvidia.com/gpu: 8, rdma/hca: 1}}
                env: [{name: NCCL_IB_HCA, value: mlx5}, {name: KEY, valueFrom: {secretKeyRef: {name: private, key: k}}}]
                envFrom: [{configMapRef: {name: nccl}}, {secretRef: {name: private}}]
                volumeMounts: [{name: plugin, mountPath: /a}, {name: conf, mountPath: /b}, {name: shm, mountPath: /dev/shm},
                  {name: private-1, mountPath: /c}, {name: private-2, mountPath: /d}, {name: private-3, mountPath: /e}]
            volumes:
              - {name: plugin, hostPath: {path: /opt/plugin}}
              - {name: conf, configMap: {name: nccl}}
              - {name: shm, emptyDir: {medium: Memory}}
              - {name: private-1, persistentVolumeClaim: {claimName: a}}
              - {name: private-2, secret: {secretName: a}}
              - {name: private-3, projected: {sources: [{serviceAccountToken: {path: a}}]}}
      """;

  private static Run dryRun(String options) {
    return Run.piped(
        MANIFEST,
        ("probe network -f - --nodes 4 --dry-run -o json " + options).strip().split(" ", -1));
  }

  @Test
  void keepsTheShapeAndNothingPrivate() throws IOException {
    Run run = dryRun("--library /$(HOME)/nccl.so");
    JsonNode job = run.json().at("/items/0");
    JsonNode pod = job.at("/spec/template/spec");

    assertThat(run.out())
        .doesNotContain("private")
        .contains(
            "example/train",
            "rdma/hca",
            "rail0",
            "NCCL_IB_HCA",
            "configMapRef",
            "registry",
            "tolerations",
            "\"pool\"",
            "/$$(HOME)/",
            "localhost/gputopo:");
    assertThat(run.err()).contains("the containers logger are left out");
    assertThat(
            run.json()
                .get("items")
                .valueStream()
                .map(
                    item ->
                        item.get("kind").asText() + " " + item.at("/metadata/namespace").asText()))
        .containsExactly("Job team", "Service team", "Secret team", "ResourceClaimTemplate team");
    assertThat(job.at("/metadata/labels").path("kueue.x-k8s.io/queue-name").asText())
        .isEqualTo("research");
    assertThat(pod.get("volumes").valueStream().map(volume -> volume.get("name").asText()))
        .containsExactly("plugin", "conf", "shm", "gputopo-probe");
    assertThat(pod.get("automountServiceAccountToken").asBoolean(true)).isFalse();
    assertThat(pod.at("/resourceClaims/0").has("resourceClaimName")).isFalse();
  }

  @Test
  void aPinToOneNodeIsDroppedAndAPodOnTheHostsNetworkFindsTheService() throws IOException {
    String pinned =
        """
        apiVersion: v1
        kind: Pod
        metadata: {name: a}
        spec:
          hostNetwork: true
          affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms:
            [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [gpu1]}]}]}}}
          containers: [{name: c, image: i, resources: {limits: {nvidia.com/gpu: 8}}}]
        """;

    Run run = Run.piped(pinned, "probe network -f - --nodes 2 --dry-run -o json".split(" ", -1));

    assertThat(run.json().toString())
        .contains("ClusterFirstWithHostNet")
        .doesNotContain("gpu1", "nodeSelectorTerms");
  }

  @Test
  void aSelectorBecomesANodeAffinity() throws IOException {
    assertThat(
            dryRun("-l a=1,b!=2,c,!d")
                .json()
                .findValue("nodeSelectorTerms")
                .findValuesAsText("operator"))
        .containsExactly("In", "NotIn", "Exists", "DoesNotExist");
    assertThat(LabelSelectors.expressions("rack in (a, b), zone notin (c)").toString())
        .isEqualTo(
            "[{'key':'rack','operator':'In','values':['a','b']},{'key':'zone','operator':'NotIn','values':['c']}]"
                .replace('\'', '"'));
  }

  @ParameterizedTest
  @CsvSource({
    "-l a=(, no label selector",
    "--like p, takes one of",
    "--node-rank 1, go with --rendezvous",
    "--size 0, --size must be"
  })
  void refusesOptionsThatMakeNoSense(String options, String cause) {
    dryRun(options).assertRefused(cause);
  }
}
