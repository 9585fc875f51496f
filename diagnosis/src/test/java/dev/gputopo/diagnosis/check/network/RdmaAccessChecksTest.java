package dev.gputopo.diagnosis.check.network;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Machines;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.diagnosis.TestPods;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RdmaAccessChecksTest {
  private static NodeTopology node(String kind) {
    String port =
        kind.equals("efa") ? "" : ",'activePorts':[{'linkLayer':'%s','gbits':400}]".formatted(kind);
    return Machines.stored(
        "'links':[[],[18]],'nics':[%s]"
            .formatted(
                kind.equals("none")
                    ? ""
                    : Stream.of(0, 1)
                        .map(
                            number ->
                                "{'name':'%s%d','paths':'PIX PIX'%s}"
                                    .formatted(
                                        kind.equals("efa") ? "rdmap" : "mlx5_", number, port))
                        .collect(joining(","))));
  }

  /**
   * The rows without a finding are the shapes that AWS, Google, Oracle, Azure and NVIDIA document.
   */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          infiniband | true  | ''                       | {} | {}                                                                     | note rdma-not-requested
          infiniband | false | ''                       | {} | {}                                                                     |
          infiniband | true  | ''                       | {} | {env: [{name: NCCL_NET, value: IB}]}                                   | problem rdma-not-requested
          infiniband | true  | rdma/ib: 1               | {} | {}                                                                     | note locked-memory
          infiniband | true  | rdma/ib: 1               | {} | {securityContext: {capabilities: {add: [IPC_LOCK]}}}                   |
          infiniband | true  | nvidia.com/mlnxnics: 1   | {} | {securityContext: {capabilities: {add: [IPC_LOCK]}}}                   |
          infiniband | true  | ''                       | {} | {volumeMounts: [{name: ib, mountPath: /dev/infiniband}]}               | problem rdma-not-permitted
          roce       | true  | ''                       | {} | {volumeMounts: [{name: ib, mountPath: /dev/infiniband}], securityContext: {privileged: true}} |
          roce       | true  | rdma/hca: 1              | {} | {securityContext: {capabilities: {add: [IPC_LOCK]}}}                   | note rdma-without-network
          roce       | true  | rdma/hca: 1              | {k8s.v1.cni.cncf.io/networks: roce} | {securityContext: {capabilities: {add: [IPC_LOCK]}}} |
          roce       | true  | ''                       | {networking.gke.io/interfaces: '[]'} | {}                                   |
          none       | true  | ''                       | {} | {}                                                                     |
          none       | false | rdma/ib: 1               | {} | {}                                                                     | note rdma-not-on-node
          none       | true  | ''                       | {} | {env: [{name: FI_PROVIDER, value: efa}]}                               | problem efa-not-requested
          none       | false | ''                       | {} | {env: [{name: FI_PROVIDER, value: efa}]}                               |
          none       | true  | vpc.amazonaws.com/efa: 1 | {} | {env: [{name: FI_PROVIDER, value: efa}]}                               |
          efa        | true  | ''                       | {} | {}                                                                     | note efa-not-requested
          efa        | true  | vpc.amazonaws.com/efa: 1 | {} | {}                                                                     | note efa-not-requested
          efa        | true  | vpc.amazonaws.com/efa: 2 | {} | {}                                                                     |
          infiniband | false | rdma/ib: 1               | {} | {args: [--kv-transfer-config, NixlConnector]}                          | note locked-memory
          none       | false | ''                       | {} | {args: [--kv-transfer-config, NixlConnector]}                          |
          """)
  void aPodIsComparedWithItsNode(
      String nics,
      boolean isRank,
      String resource,
      String annotations,
      String container,
      String expected) {
    ObjectNode pod =
        TestPods.pod(
            isRank, 2, "{volumes: [{name: ib, hostPath: {path: /dev/infiniband}}]}", container);
    pod.withObject("/spec/containers/0/resources/limits")
        .setAll(TestPods.yaml("{" + resource + "}"));
    pod.withObject("/metadata/annotations").setAll(TestPods.yaml(annotations));

    assertThat(TestPods.findings(pod, node(nics))).isEqualTo(Stream.ofNullable(expected).toList());
  }
}
