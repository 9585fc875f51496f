package dev.gputopo.diagnosis.check.settings;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Machines;
import dev.gputopo.diagnosis.TestPods;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LayoutChecksTest {

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          hgx-h100  | true  | 1 | {}                    | {}                                                   | one-gpu-per-pod
          hgx-h100  | false | 1 | {}                    | {env: [{name: WORLD_SIZE, value: "8"}]}              | one-gpu-per-pod
          hgx-h100  | false | 1 | {}                    | {args: [torchrun --nnodes 4 a.py]}                   | one-gpu-per-pod
          hgx-h100  | false | 1 | {}                    | {env: [{name: WORLD_SIZE, value: "1"}]}              |
          hgx-h100  | true  | 8 | {}                    | {}                                                   |
          l40s-quad | true  | 1 | {}                    | {}                                                   |
          gb200-rack-a | true | 1 | {}                  | {env: [{name: NVIDIA_IMEX_CHANNELS, value: "0"}]}    |
          l40s-quad | false | 4 | {schedulerName: hami-scheduler} | {}                                         | hami
          l40s-quad | false | 4 | {}                    | {resources: {limits: {nvidia.com/gpu: 2, nvidia.com/gpumem: 9}}} | hami
          l40s-quad | false | 4 | {}                    | {resources: {limits: {volcano.sh/vgpu-number: 2}}}   | hami
          l40s-quad | false | 1 | {schedulerName: hami-scheduler} | {}                                         |
          l40s-quad | false | 4 | {schedulerName: hami-scheduler} | {env: [{name: CUDA_DISABLE_CONTROL, value: "true"}]} |
          l40s-quad | true  | 4 | {hostNetwork: true}   | {}                                                   | gloo-host-network
          l40s-quad | false | 4 | {hostNetwork: true}   | {}                                                   |
          l40s-quad | true  | 0 | {hostNetwork: true}   | {}                                                   |
          l40s-quad | true  | 4 | {hostNetwork: true}   | {args: [export GLOO_SOCKET_IFNAME=$IF; a]}           |
          l40s-quad | true  | 4 | {hostNetwork: true}   | {env: [{name: GLOO_SOCKET_IFNAME, valueFrom: {}}]}   |
          """)
  void aLayoutGetsItsAdviceAndItsCureGetsNone(
      String sample, boolean rank, int gpus, String spec, String container, String check) {
    assertThat(
            TestPods.findings(TestPods.pod(rank, gpus, spec, container), Machines.sample(sample)))
        .filteredOn(found -> !found.matches(".*(p2p-risky|small-shm|rdma-not-requested)"))
        .isEqualTo(check == null ? List.of() : List.of("note " + check));
  }

  @ParameterizedTest
  @CsvSource({
    "roce-macvlan, 5, 1",
    "roce-sriov, 3, 0",
    "'', 3, 0",
    "roce-macvlan, -1, 0",
    "roce-macvlan, $(find-gid), 0"
  })
  void aFixedGidIndexMattersOnASharedSecondaryNetwork(String network, String index, int notes) {
    ObjectNode pod =
        TestPods.pod(
            true, 8, "{}", "{env: [{name: NCCL_IB_GID_INDEX, value: '%s'}]}".formatted(index));
    pod.withObject("/metadata/annotations").put("k8s.v1.cni.cncf.io/networks", network);

    assertThat(TestPods.findings(pod, Machines.sample("hgx-h100")))
        .filteredOn(found -> found.contains("gid"))
        .isEqualTo(Collections.nCopies(notes, "note fixed-gid-index"));
  }

  @Test
  void aCommentSetsNothingAndACommandCanShowThatTheJobSpansNodes() {
    ObjectNode pod =
        TestPods.pod(
            false,
            4,
            "{hostIPC: true}",
            "{command: [sh, -c, \"# export NCCL_IB_GID_INDEX=3\\n"
                + "NCCL_SOCKET_IFNAME=lo torchrun --nnodes 2 a.py\"]}");
    pod.withObject("/metadata/annotations").put("k8s.v1.cni.cncf.io/networks", "roce");

    assertThat(TestPods.findings(pod, Machines.sample("rtx3090-two-bridges")))
        .containsExactly("problem local-interface");
  }

  @ParameterizedTest
  @CsvSource({
    "2, '', true",
    "8, '', false",
    "2, CUDA_VISIBLE_DEVICES=$NVIDIA_VISIBLE_DEVICES, false"
  })
  void aPrivilegedContainerMustHaveTheWholeNodeOrChooseItsGpus(
      int gpus, String assignment, boolean found) {
    ObjectNode pod =
        TestPods.pod(
            false,
            gpus,
            "{hostIPC: true}",
            "{securityContext: {privileged: true}, command: [sh, -c, '%s train']}"
                .formatted(assignment));

    assertThat(TestPods.findings(pod, Machines.sample("hgx-h100")))
        .isEqualTo(found ? List.of("problem privileged-partial") : List.of());
  }
}
